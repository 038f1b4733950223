//! UI Automation's control types and ARIA roles, in relay's vocabulary.
//!
//! The control type alone misleads: Chromium gives `Text` to headings, alerts and emphasis, and `Window` to dialogs.

use super::Condition;
use crate::desktop::platform::{Element, Node, Role};

/// The control types that have a role, with their numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Control {
    Button = 50000,
    CheckBox = 50002,
    ComboBox = 50003,
    Edit = 50004,
    Hyperlink = 50005,
    Image = 50006,
    ListItem = 50007,
    List = 50008,
    Menu = 50009,
    MenuBar = 50010,
    MenuItem = 50011,
    ProgressBar = 50012,
    RadioButton = 50013,
    StatusBar = 50017,
    TabItem = 50019,
    Text = 50020,
    ToolBar = 50021,
    Custom = 50025,
    Group = 50026,
    DataGrid = 50028,
    DataItem = 50029,
    Document = 50030,
    SplitButton = 50031,
    Window = 50032,
    Pane = 50033,
    HeaderItem = 50035,
    Table = 50036,
    Separator = 50038,
}

/// These outrank the control type.
const ARIA_ROLES: &[(&str, Role)] = &[
    ("heading", Role::Heading),
    ("alert", Role::Alert),
    ("alertdialog", Role::Dialog),
    ("dialog", Role::Dialog),
    ("status", Role::Status),
    ("paragraph", Role::Paragraph),
    ("row", Role::Row),
    ("code", Role::Other),
    ("strong", Role::Other),
    ("emphasis", Role::Other),
    ("deletion", Role::Other),
    ("insertion", Role::Other),
    ("time", Role::Other),
];

pub const CONTROL_TYPES: &[(Control, Role)] = &[
    (Control::Window, Role::Window),
    (Control::Document, Role::Document),
    (Control::Group, Role::Group),
    (Control::Pane, Role::Group),
    (Control::ToolBar, Role::Group),
    (Control::Custom, Role::Group),
    (Control::Edit, Role::Textbox),
    (Control::ComboBox, Role::Combobox),
    (Control::Button, Role::Button),
    (Control::SplitButton, Role::Button),
    (Control::CheckBox, Role::Checkbox),
    (Control::RadioButton, Role::Checkbox),
    (Control::Hyperlink, Role::Link),
    (Control::Text, Role::Text),
    (Control::List, Role::List),
    (Control::ListItem, Role::Listitem),
    (Control::Table, Role::Table),
    (Control::DataGrid, Role::Table),
    (Control::DataItem, Role::Cell),
    (Control::HeaderItem, Role::Cell),
    (Control::Image, Role::Image),
    (Control::Separator, Role::Separator),
    (Control::TabItem, Role::Tab),
    (Control::Menu, Role::Menu),
    (Control::MenuBar, Role::Menu),
    (Control::MenuItem, Role::Menuitem),
    (Control::StatusBar, Role::Status),
    (Control::ProgressBar, Role::Progressbar),
];

/// What UI Automation says of an element.
pub struct Properties {
    pub node: Node,
    pub control: i32,
    pub aria_role: String,
    /// Such as `level=2;busy=true`.
    pub aria_properties: String,
    pub name: String,
    pub class: String,
    pub id: String,
    pub help: String,
    pub enabled: bool,
    pub focused: bool,
    pub focusable: bool,
    /// It has a value that is not read-only.
    pub writable: bool,
}

impl Properties {
    pub fn element(self) -> Element {
        let role = self.role();
        let takes_text = matches!(role, Role::Textbox | Role::Combobox);
        Element {
            tag: self.tag(),
            disabled: !self.enabled || role == Role::Textbox && !self.writable && !self.is_editor(),
            busy: self.aria("busy") == Some("true"),
            focused: self.focused,
            name: self.name,
            class: self.class,
            id: self.id,
            // On anything else, the help text is a tooltip.
            placeholder: if takes_text { self.help } else { String::new() },
            ..Element::new(self.node, role)
        }
    }

    fn role(&self) -> Role {
        let by_aria = ARIA_ROLES.iter().find(|(name, _)| *name == self.aria_role).map(|(_, role)| *role);
        let by_type =
            CONTROL_TYPES.iter().find(|(control, _)| *control as i32 == self.control).map(|(_, role)| *role);
        match (by_aria, by_type) {
            // Chromium calls an alert dialog `alert`.
            (Some(Role::Alert), Some(Role::Window)) => Role::Dialog,
            (Some(role), _) => role,
            (None, _) if self.is_editor() => Role::Textbox,
            // The frame that a browser keeps for a page that it does not show.
            (None, Some(Role::Document)) if self.aria("hidden") == Some("true") => Role::Group,
            // A meter, such as one for the allowance, is a progress bar too. One that says "wait" has no value.
            (None, Some(Role::Progressbar)) if self.aria("valuenow").is_some() => Role::Other,
            // A native rich-text box.
            (None, Some(Role::Document)) if self.writable && self.aria_role.is_empty() => Role::Textbox,
            (None, role) => role.unwrap_or(Role::Other),
        }
    }

    /// Whether it is an editable `div` with no role, which has no value.
    fn is_editor(&self) -> bool {
        self.control == Control::Group as i32 && self.focusable && self.is_multiline() && !self.is_read_only()
    }

    /// The HTML tag, for the few that can be told.
    fn tag(&self) -> String {
        match self.aria_role.as_str() {
            "heading" => self.aria("level").map(|level| format!("h{level}")).unwrap_or_default(),
            "code" | "strong" | "time" => self.aria_role.clone(),
            "emphasis" => "em".into(),
            "deletion" => "del".into(),
            "navigation" => "nav".into(),
            "banner" => "header".into(),
            "combobox" if self.aria("haspopup") == Some("menu") => "select".into(),
            "textbox" | "searchbox" | "combobox" if !self.is_multiline() => "input".into(),
            _ => String::new(),
        }
    }

    /// Chromium says this of everything that is neither editable nor a control.
    pub fn is_read_only(&self) -> bool {
        self.aria("readonly") == Some("true")
    }

    fn is_multiline(&self) -> bool {
        self.aria("multiline") == Some("true")
    }

    fn aria(&self, name: &str) -> Option<&str> {
        self.aria_properties.split(';').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

/// Every element that has the role meets one of these.
pub fn conditions_for(role: Role) -> Vec<Condition> {
    let aria = ARIA_ROLES.iter().filter(|(_, other)| *other == role).map(|(name, _)| Condition::Aria(name));
    let controls = CONTROL_TYPES
        .iter()
        .filter(|(_, other)| *other == role)
        .map(|(control, _)| Condition::Control(*control));
    let special = match role {
        Role::Dialog => vec![Condition::Aria("alert")],
        Role::Textbox => vec![
            Condition::All(vec![Condition::Control(Control::Group), Condition::Focusable]),
            Condition::All(vec![Condition::Control(Control::Document), Condition::Writable]),
        ],
        Role::Group => vec![Condition::Control(Control::Document)],
        Role::Other => vec![Condition::All(Vec::new())],
        _ => Vec::new(),
    };
    aria.chain(controls).chain(special).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One that takes the focus, and is writable unless its properties say otherwise.
    fn properties(control: i32, aria_role: &str, aria_properties: &str) -> Properties {
        let (name, class, id, help) = Default::default();
        Properties {
            node: Node::new("", ()),
            control,
            aria_role: aria_role.into(),
            aria_properties: aria_properties.into(),
            name,
            class,
            id,
            help,
            enabled: true,
            focused: false,
            focusable: true,
            writable: control != Control::Group as i32 && !aria_properties.contains("readonly"),
        }
    }

    #[test]
    fn elements_get_the_roles_and_tags_of_their_markup() {
        for (control, aria_role, aria_properties, role, tag) in [
            (Control::Text, "heading", "readonly=true;level=2", Role::Heading, "h2"),
            (Control::Text, "description", "readonly=true", Role::Text, ""),
            (Control::Text, "alert", "readonly=true", Role::Alert, ""),
            (Control::Window, "alert", "readonly=true", Role::Dialog, ""),
            (Control::Group, "group", "readonly=true", Role::Group, ""),
            (Control::Group, "group", "multiline=true", Role::Textbox, ""),
            (Control::ProgressBar, "progressbar", "readonly=true", Role::Progressbar, ""),
            (Control::ProgressBar, "progressbar", "readonly=true;valuenow=0.4", Role::Other, ""),
            (Control::Edit, "textbox", "", Role::Textbox, "input"),
            (Control::ComboBox, "combobox", "haspopup=menu", Role::Combobox, "select"),
            (Control::Document, "document", "readonly=true", Role::Document, ""),
            (Control::Document, "", "", Role::Textbox, ""),
            (Control::DataItem, "row", "readonly=true", Role::Row, ""),
            (Control::DataItem, "columnheader", "readonly=true", Role::Cell, ""),
        ] {
            let element = properties(control as i32, aria_role, aria_properties).element();
            assert_eq!((element.role, element.tag.as_str()), (role, tag), "{control:?} {aria_role}");
        }
    }

    #[test]
    fn a_search_by_marks_misses_no_element() {
        fn meets(element: &Properties, mark: &Condition) -> bool {
            match mark {
                Condition::Control(control) => *control as i32 == element.control,
                Condition::Aria(role) => *role == element.aria_role,
                Condition::Writable => element.writable,
                Condition::Focusable => element.focusable,
                Condition::All(parts) => parts.iter().all(|part| meets(element, part)),
                Condition::Any(_) | Condition::Contains(..) => false,
            }
        }
        for aria_role in ARIA_ROLES.iter().map(|(name, _)| *name).chain(["", "group"]) {
            for (control, aria) in (50000..50041)
                .flat_map(|id| ["readonly=true", "multiline=true", "hidden=true"].map(|aria| (id, aria)))
            {
                let element = properties(control, aria_role, aria);
                assert!(
                    conditions_for(element.role()).iter().any(|mark| meets(&element, mark)),
                    "{control} {aria_role}"
                );
            }
        }
    }
}
