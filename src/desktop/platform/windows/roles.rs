//! UI Automation's control types and ARIA roles, in relay's vocabulary.
//!
//! The control type alone misleads: Chromium gives `Text` to headings, alerts and emphasis, and `Window` to dialogs.

use uiautomation::types::ControlType;

use crate::desktop::platform::Role;

/// These outrank the control type.
const ARIA_ROLES: &[(&str, Role)] = &[
    ("heading", Role::Heading),
    ("alert", Role::Alert),
    ("alertdialog", Role::Dialog),
    ("dialog", Role::Dialog),
    ("status", Role::Status),
    ("paragraph", Role::Paragraph),
    ("row", Role::Row),
    ("code", Role::Group),
    ("strong", Role::Group),
    ("emphasis", Role::Group),
    ("time", Role::Group),
];

const CONTROL_TYPES: &[(ControlType, Role)] = &[
    (ControlType::Window, Role::Window),
    (ControlType::Document, Role::Document),
    (ControlType::Group, Role::Group),
    (ControlType::Pane, Role::Group),
    (ControlType::ToolBar, Role::Group),
    (ControlType::Custom, Role::Group),
    (ControlType::Edit, Role::Textbox),
    (ControlType::ComboBox, Role::Combobox),
    (ControlType::Button, Role::Button),
    (ControlType::SplitButton, Role::Button),
    (ControlType::CheckBox, Role::Checkbox),
    (ControlType::Hyperlink, Role::Link),
    (ControlType::Text, Role::Text),
    (ControlType::List, Role::List),
    (ControlType::ListItem, Role::Listitem),
    (ControlType::Table, Role::Table),
    (ControlType::DataGrid, Role::Table),
    (ControlType::DataItem, Role::Cell),
    (ControlType::HeaderItem, Role::Cell),
    (ControlType::Image, Role::Image),
    (ControlType::Separator, Role::Separator),
    (ControlType::TabItem, Role::Tab),
    (ControlType::Menu, Role::Menu),
    (ControlType::MenuBar, Role::Menu),
    (ControlType::MenuItem, Role::Menuitem),
    (ControlType::StatusBar, Role::Status),
    (ControlType::ProgressBar, Role::Progressbar),
];

/// What an element says about its kind.
pub struct Kind<'a> {
    pub control: Option<ControlType>,
    pub aria_role: &'a str,
    /// Such as `level=2;busy=true`.
    pub aria_properties: &'a str,
    /// It has a value that is not read-only, or is a group that takes the focus and has text of its own.
    pub writable: bool,
}

impl Kind<'_> {
    pub fn role(&self) -> Role {
        let by_aria = ARIA_ROLES.iter().find(|(name, _)| *name == self.aria_role).map(|(_, role)| *role);
        let by_type =
            CONTROL_TYPES.iter().find(|(control, _)| Some(*control) == self.control).map(|(_, role)| *role);
        match (by_aria, by_type) {
            // Chromium calls an alert dialog `alert`.
            (Some(Role::Alert), Some(Role::Window)) => Role::Dialog,
            (Some(role), _) => role,
            // An editable `div` with no role, and a native rich-text box.
            (None, Some(Role::Group)) if self.writable && self.control == Some(ControlType::Group) => {
                Role::Textbox
            }
            (None, Some(Role::Document)) if self.writable && self.aria_role.is_empty() => Role::Textbox,
            (None, role) => role.unwrap_or(Role::Other),
        }
    }

    /// The HTML tag, for the few that can be told.
    pub fn tag(&self) -> String {
        match self.aria_role {
            "heading" => self.property("level").map(|level| format!("h{level}")).unwrap_or_default(),
            "code" | "strong" | "time" => self.aria_role.into(),
            "emphasis" => "em".into(),
            "deletion" => "del".into(),
            "navigation" => "nav".into(),
            "banner" => "header".into(),
            _ => String::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.property("busy") == Some("true")
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.aria_properties.split(';').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

/// One thing that an element of some role may have, in a form that UI Automation can search for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Control(ControlType),
    Aria(&'static str),
    Writable,
    Anything,
}

/// Every element that has the role has one of these.
pub fn marks(role: Role) -> Vec<Mark> {
    let aria = ARIA_ROLES.iter().filter(|(_, other)| *other == role).map(|(name, _)| Mark::Aria(name));
    let controls =
        CONTROL_TYPES.iter().filter(|(_, other)| *other == role).map(|(control, _)| Mark::Control(*control));
    let special = match role {
        Role::Dialog => Some(Mark::Aria("alert")),
        Role::Textbox => Some(Mark::Writable),
        Role::Other => Some(Mark::Anything),
        _ => None,
    };
    aria.chain(controls).chain(special).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(control: ControlType, aria_role: &str, writable: bool) -> Kind<'_> {
        Kind { control: Some(control), aria_role, aria_properties: "", writable }
    }

    #[test]
    fn chromium_s_elements_get_the_roles_of_their_markup() {
        for (control, aria_role, writable, role) in [
            (ControlType::Text, "heading", false, Role::Heading),
            (ControlType::Text, "description", false, Role::Text),
            (ControlType::Text, "alert", false, Role::Alert),
            (ControlType::Window, "alert", false, Role::Dialog),
            (ControlType::Window, "", false, Role::Window),
            (ControlType::Group, "article", false, Role::Group),
            (ControlType::Group, "group", true, Role::Textbox),
            (ControlType::ComboBox, "combobox", true, Role::Combobox),
            (ControlType::Document, "document", true, Role::Document),
            (ControlType::DataItem, "row", false, Role::Row),
            (ControlType::DataItem, "columnheader", false, Role::Cell),
        ] {
            assert_eq!(kind(control, aria_role, writable).role(), role, "{control:?} {aria_role}");
        }
    }

    #[test]
    fn a_search_by_marks_misses_no_element() {
        let aria_roles = ARIA_ROLES.iter().map(|(name, _)| *name).chain(["", "group"]);
        for (aria_role, writable) in aria_roles.flat_map(|name| [(name, false), (name, true)]) {
            for control in CONTROL_TYPES.iter().map(|(control, _)| *control).chain([ControlType::Slider]) {
                let has = |mark: &Mark| match *mark {
                    Mark::Control(other) => other == control,
                    Mark::Aria(other) => other == aria_role,
                    Mark::Writable => writable,
                    Mark::Anything => true,
                };
                assert!(
                    marks(kind(control, aria_role, writable).role()).iter().any(has),
                    "{control:?} {aria_role}"
                );
            }
        }
    }

    #[test]
    fn aria_properties_give_the_level_and_the_busy_state() {
        let heading = |aria_properties| Kind { aria_properties, ..kind(ControlType::Text, "heading", false) };
        assert_eq!(heading("busy=false;level=2").tag(), "h2");
        assert!(heading("level=2;busy=true").is_busy());
        assert!(!heading("busy=false;notbusy=true").is_busy());
    }
}
