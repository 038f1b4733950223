//! AT-SPI's role and state numbers, with their names in `AtspiRole` and `AtspiStateType`.

use crate::desktop::platform::Role;

pub const STATIC: u32 = 116;

pub const ACTIVE: u32 = 1;
pub const BUSY: u32 = 3;
pub const DEFUNCT: u32 = 6;
pub const EDITABLE: u32 = 7;
pub const ENABLED: u32 = 8;
pub const FOCUSABLE: u32 = 11;
pub const FOCUSED: u32 = 12;
pub const READ_ONLY: u32 = 43;

pub fn role(number: u32) -> Role {
    match number {
        23 | 69 => Role::Window,   // frame, window
        82 | 95 => Role::Document, // document frame, document web
        // filler, panel, scroll pane, tool bar, header, footer, section,
        // form, comment, grouping, block quote, article, landmark, log
        20 | 39 | 49 | 63 | 71 | 72 | 85 | 87 | 97 | 99 | 105 | 109 | 110 | 111 => Role::Group,
        61 | 79 => Role::Textbox,             // text, entry
        11 => Role::Combobox,                 // combo box
        43 | 62 | 129 => Role::Button,        // push button, toggle button, push button menu
        7 | 44 => Role::Checkbox,             // check box, radio button
        88 => Role::Link,                     // link
        29 | 116 => Role::Text,               // label, static
        73 => Role::Paragraph,                // paragraph
        83 => Role::Heading,                  // heading
        31 | 98 => Role::List,                // list, list box
        32 => Role::Listitem,                 // list item
        55 => Role::Table,                    // table
        90 => Role::Row,                      // table row
        10 | 47 | 56 | 57 | 58 => Role::Cell, // column header, row header, table cell, table column header, table row header
        26 | 27 => Role::Image,               // icon, image
        50 => Role::Separator,                // separator
        37 => Role::Tab,                      // page tab
        33 | 34 => Role::Menu,                // menu, menu bar
        8 | 35 | 45 => Role::Menuitem,        // check menu item, menu item, radio menu item
        // AT-SPI's "alert" is an alert dialog. ARIA's alert is its "notification".
        2 | 16 => Role::Dialog,  // alert, dialog
        101 => Role::Alert,      // notification
        54 => Role::Status,      // status bar
        42 => Role::Progressbar, // progress bar
        _ => Role::Other,
    }
}

/// The set of role numbers that `wanted` accepts, as a match rule takes it.
pub fn role_set(wanted: impl Fn(Role) -> bool) -> Vec<i32> {
    bit_set((1..=130).filter(|number| wanted(role(*number))))
}

pub fn bit_set(numbers: impl IntoIterator<Item = u32>) -> Vec<i32> {
    let mut words = vec![0; 5];
    numbers.into_iter().for_each(|number| words[number as usize / 32] |= 1 << (number % 32));
    words
}
