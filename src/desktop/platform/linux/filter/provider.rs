//! What Chromium's UI Automation provider says of one element, worked out from what its AT-SPI provider says.
//!
//! Each function follows the one that it names in Chromium's `ui/accessibility`, mostly in `ax_platform_node_win.cc`.
//! None of it may be changed to suit relay.

use std::collections::HashMap;

use futures_util::future::join4;

use crate::desktop::{
    WindowError, WindowResult,
    platform::{
        Tree,
        linux::{
            atspi::{Accessible, surviving},
            roles::{BUSY, DEFUNCT, EDITABLE, ENABLED, FOCUSABLE, FOCUSED, READ_ONLY, STATIC},
        },
        uia::{Control, Properties},
    },
};

const MULTI_LINE: u32 = 17;
const INDETERMINATE: u32 = 32;
pub const LIST_ITEM: u32 = 32;
pub const PAGE: u32 = 95;
const LINK: u32 = 88;

/// `GetUIARoleProperties`. An AT-SPI role, and the ARIA role, tag or class that tells apart Chromium's own roles
/// behind it, give a control type and an `AriaRole`. The first row that fits counts.
#[rustfmt::skip]
const KINDS: &[(&[u32], &str, Control, &str)] = &[
    (&[2], "", Control::Window, "alert"),
    (&[16], "", Control::Window, "dialog"),
    (&[23, 69], "", Control::Window, ""),
    (&[101], "", Control::Text, "alert"),
    (&[54], "", Control::StatusBar, "status"),
    (&[42, 103], "", Control::ProgressBar, "progressbar"),
    (&[28, 82, PAGE], "", Control::Document, "document"),
    (&[39], "WebView", Control::Document, "document"),
    (&[39], "details", Control::Group, "group"),
    (&[39], "group", Control::Group, "group"),
    (&[39], "figure", Control::Group, "group"),
    (&[39], "rowgroup", Control::Group, "rowgroup"),
    (&[109], "", Control::Group, "article"),
    (&[111], "", Control::Group, "log"),
    (&[87], "", Control::Group, "form"),
    (&[97], "", Control::Group, "note"),
    (&[110], "navigation", Control::Group, "navigation"),
    (&[110], "banner", Control::Group, "banner"),
    (&[110], "main", Control::Group, "main"),
    (&[110], "complementary", Control::Group, "complementary"),
    (&[110], "contentinfo", Control::Group, "contentinfo"),
    (&[110], "", Control::Group, "region"),
    // A header and a footer within a section, a paragraph, a generic container, a quotation and a formula.
    (&[71, 72, 73, 85, 105, 113], "", Control::Group, "group"),
    (&[29], "", Control::Group, "description"),
    (&[81], "figcaption", Control::Group, "description"),
    (&[81], "", Control::Text, "description"),
    (&[125], "", Control::Group, "deletion"),
    (&[126], "", Control::Group, "insertion"),
    (&[119, 120], "", Control::Text, "group"),
    (&[83], "", Control::Text, "heading"),
    (&[STATIC], "code", Control::Text, "code"),
    (&[STATIC], "strong", Control::Text, "strong"),
    (&[STATIC], "em", Control::Text, "emphasis"),
    (&[STATIC], "time", Control::Text, "time"),
    (&[STATIC], "abbr", Control::Group, "description"),
    (&[STATIC], "", Control::Text, "description"),
    (&[61, 79], "", Control::Edit, "textbox"),
    (&[11], "", Control::ComboBox, "combobox"),
    (&[43, 62, 129], "", Control::Button, "button"),
    (&[7], "", Control::CheckBox, "checkbox"),
    (&[8], "", Control::CheckBox, "menuitemcheckbox"),
    (&[44], "", Control::RadioButton, "radio"),
    (&[LINK], "", Control::Hyperlink, "link"),
    (&[31, 121], "", Control::List, "list"),
    (&[98], "", Control::List, "listbox"),
    (&[LIST_ITEM, 122], "", Control::ListItem, "listitem"),
    (&[55], "", Control::Table, "grid"),
    (&[90], "", Control::DataItem, "row"),
    (&[56], "", Control::DataItem, "gridcell"),
    (&[10, 57], "", Control::DataItem, "columnheader"),
    (&[47, 58], "", Control::DataItem, "rowheader"),
    (&[6, 26, 27], "", Control::Image, "img"),
    (&[50], "", Control::Separator, "separator"),
    (&[37], "", Control::TabItem, "tab"),
    (&[63], "", Control::ToolBar, "toolbar"),
    (&[33], "", Control::Menu, "menu"),
    (&[34], "", Control::MenuBar, "menubar"),
    (&[35], "", Control::MenuItem, "menuitem"),
];
const OTHER_KIND: (Control, &str) = (Control::Pane, "region");

/// `HasPresentationalChildren`, but for buttons: canvas, check box, icon, image, tab, progress bar, separator, slider
/// and formula.
const PRESENTATIONAL: [u32; 9] = [6, 7, 26, 27, 37, 42, 50, 51, 113];

/// Every control type and `AriaRole` that an element with this AT-SPI role can have.
pub fn kinds(role: u32) -> Vec<(Control, &'static str)> {
    let rows: Vec<_> = KINDS.iter().filter(|(roles, ..)| roles.contains(&role)).collect();
    let other = rows.iter().all(|(_, word, ..)| !word.is_empty()).then_some(OTHER_KIND);
    rows.iter().map(|(_, _, control, aria_role)| (*control, *aria_role)).chain(other).collect()
}

/// The AT-SPI roles for which [`hides_children`] can be true.
pub fn hiding_roles() -> impl Iterator<Item = u32> {
    PRESENTATIONAL.into_iter().chain([LINK])
}

/// `ShouldHideChildrenForUIA`. Text fields, and buttons with one run of text, have no children in AT-SPI either.
pub async fn hides_children(role: u32, children: &[Accessible<'_>]) -> WindowResult<bool> {
    Ok(match children {
        [only] if role == LINK => only.role().await? == STATIC && only.children().await?.is_empty(),
        _ => PRESENTATIONAL.contains(&role),
    })
}

/// An element, as AT-SPI describes it.
pub struct AtspiElement<'a> {
    accessible: Accessible<'a>,
    pub role: u32,
    name: String,
    attributes: HashMap<String, String>,
    states: Box<dyn Fn(u32) -> bool + 'a>,
}

impl<'a> AtspiElement<'a> {
    pub async fn read(accessible: &Accessible<'a>) -> WindowResult<Self> {
        let (role, name, attributes, states) =
            join4(accessible.role(), accessible.name(), accessible.attributes(), accessible.states()).await;
        let (accessible, states) = (accessible.clone(), Box::new(states?));
        let source = Self { accessible, role: role?, name: name?, attributes: attributes?, states };
        if source.is(DEFUNCT) { Err(WindowError::Gone) } else { Ok(source) }
    }

    fn is(&self, state: u32) -> bool {
        (self.states)(state)
    }

    fn attribute(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }

    fn kind(&self) -> (Control, &'static str) {
        let words = ["", self.attribute("xml-roles"), self.attribute("tag"), self.attribute("class")];
        let row = KINDS.iter().find(|(roles, word, ..)| roles.contains(&self.role) && words.contains(word));
        row.map_or(OTHER_KIND, |(_, _, control, aria_role)| (*control, *aria_role))
    }

    /// `IsReadOnlySupported`, which is also what gives a control the Value pattern.
    fn supports_read_only(&self) -> bool {
        matches!(self.kind().0, Control::Edit | Control::ComboBox | Control::CheckBox)
    }

    /// AT-SPI, unlike UI Automation, does not call a read-only control enabled.
    fn is_enabled(&self) -> bool {
        self.is(ENABLED) || self.is(READ_ONLY)
    }

    /// `IsReadOnlyOrDisabled`.
    fn is_read_only(&self) -> bool {
        !self.is(ENABLED) || self.is(READ_ONLY) || !self.is(EDITABLE) && !self.supports_read_only()
    }

    /// `ComputeUIAProperties`.
    fn aria_properties(&self) -> String {
        let flags = [
            ("busy", self.is(BUSY)),
            (if self.is_enabled() { "readonly" } else { "disabled" }, self.is_read_only()),
            ("multiline", self.is(MULTI_LINE)),
            // In place of the number.
            ("valuenow", self.kind().0 == Control::ProgressBar && !self.is(INDETERMINATE)),
        ];
        let flags = flags.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| format!("{name}=true"));
        let given = ["haspopup", "hidden", "level", "live"]
            .into_iter()
            .filter(|name| !self.attribute(name).is_empty());
        flags
            .chain(given.map(|name| format!("{name}={}", self.attribute(name))))
            .collect::<Vec<_>>()
            .join(";")
    }

    /// `GetPropertyValueImpl`.
    pub async fn properties(&self) -> WindowResult<Properties> {
        let (control, aria_role) = self.kind();
        let name = match self.role {
            LIST_ITEM if self.name.is_empty() => self.item_name().await?,
            _ => self.name.clone(),
        };
        let help = match self.attribute("name-from") {
            "placeholder" | "tooltip" if self.attribute("placeholder").is_empty() => &self.name,
            _ => self.attribute("placeholder"),
        };
        Ok(Properties {
            node: self.accessible.node(),
            control: control as i32,
            aria_role: aria_role.into(),
            aria_properties: self.aria_properties(),
            name,
            class: self.attribute("class").into(),
            id: if self.role == PAGE { "RootWebArea" } else { self.attribute("id") }.into(),
            help: help.into(),
            enabled: self.is_enabled(),
            focused: self.is(FOCUSED),
            focusable: self.is(FOCUSABLE),
            writable: self.supports_read_only() && !self.is_read_only(),
        })
    }

    /// `ComputeListItemNameFromContent`.
    async fn item_name(&self) -> WindowResult<String> {
        let children = surviving(self.accessible.children().await?.iter().map(Self::read)).await?;
        Ok(children
            .into_iter()
            .filter(|child| child.attribute("tag") != "::marker")
            .map(|child| child.name)
            .collect())
    }

    /// `IsValuePatternSupported` and `GetValueAttributeAsBstr`, with Blink's `kMaxStringAttributeLength`.
    pub async fn value(&self) -> WindowResult<Option<String>> {
        let mut value = match self.kind().0 {
            Control::Hyperlink => self.accessible.url().await.unwrap_or_default(),
            Control::Edit | Control::ComboBox if self.is_atomic() => self.accessible.clone().value().await?,
            // An editor's value is its `innerText`, which has a blank line between paragraphs.
            Control::Edit | Control::ComboBox => {
                let paragraphs = self.accessible.clone().tree().await?.children;
                paragraphs.iter().map(Tree::text).collect::<Vec<_>>().join("\n\n")
            }
            _ => return Ok(None),
        };
        value.truncate(value.floor_char_boundary(10_000));
        Ok(Some(value))
    }

    fn is_atomic(&self) -> bool {
        ["input", "textarea"].contains(&self.attribute("tag"))
    }

    /// `GetPatternProviderFactoryMethod`, for a text field. An empty one holds an object marker.
    pub async fn text(&self) -> WindowResult<Option<String>> {
        if self.kind().0 != Control::Edit && !(self.is(EDITABLE) && self.is(FOCUSABLE)) {
            return Ok(None);
        }
        let text = self.accessible.clone().value().await?;
        Ok(Some(if text.is_empty() { "\u{fffc}".into() } else { text }))
    }
}
