//! Rebuilding a message's Markdown from its tree, for an app with no Copy button that works.

use crate::{
    desktop::platform::{Element, Role, Tree},
    model::text,
};

/// Whether the element is something to operate or a notice, rather than part of what a message says.
pub fn is_control(element: &Element) -> bool {
    use Role::{Button, Combobox, Menu, Menuitem, Progressbar, Status, Tab, Textbox};
    matches!(element.role, Button | Combobox | Menu | Menuitem | Progressbar | Status | Tab | Textbox)
}

/// Whether it is a code editor, in which some apps show a code block.
fn is_editor(tree: &Tree) -> bool {
    tree.element.role == Role::Textbox && tree.element.tag == "div"
}

/// Whether it is a paragraph. UI Automation gives one as a group with nothing to tell it by, which holds a line of text.
pub fn is_paragraph(tree: &Tree) -> bool {
    let Element { role, tag, class, name, id, .. } = &tree.element;
    let is_bare = [tag, class, name, id].iter().all(|property| property.is_empty());
    let holds_line = !tree.children.is_empty() && !tree.children.iter().any(Tree::is_block);
    *role == Role::Paragraph || *role == Role::Group && is_bare && holds_line
}

/// The runs of text in a message.
pub fn runs(tree: &Tree) -> Vec<&str> {
    let runs = runs_and_buttons(tree).into_iter().filter(|element| element.role == Role::Text);
    runs.map(|run| run.name.as_str()).collect()
}

pub fn runs_and_buttons(tree: &Tree) -> Vec<&Element> {
    let element = &tree.element;
    match element.role {
        Role::Button => vec![element],
        _ if is_control(element) && !is_editor(tree) => Vec::new(),
        _ if tree.is_run() => vec![element],
        Role::Listitem => item_content(tree).1.iter().flat_map(runs_and_buttons).collect(),
        _ => tree.children.iter().flat_map(runs_and_buttons).collect(),
    }
}

/// Whether [`rebuild`] would give the reply and nothing else: it has no formula, and no panel that folds away.
pub fn is_plain(message: &Tree) -> bool {
    let is_formula = |tree: &Tree| {
        let class = tree.element.class.to_lowercase();
        // Chromium draws a formula's variables with these letters.
        let has_variable = tree.element.name.contains(|letter| ('𝐀'..='𝟿').contains(&letter));
        tree.element.tag == "math" || has_variable || class.contains("katex") || class.contains("mathjax")
    };
    // What is hidden from the tree leaves the spaces on both sides of it.
    let is_gap = |pair: &[Tree]| {
        pair.iter().all(|tree| tree.element.role == Role::Text && !tree.element.name.trim().is_empty())
            && pair[0].element.name.ends_with(' ')
            && pair[1].element.name.starts_with([' ', '.', ',', '。', '、'])
    };
    let is_panel = |tree: &Tree| {
        tree.children.first().is_some_and(|first| first.element.role == Role::Button)
            && !tree
                .walk()
                .any(|inner| is_listing(inner) || is_editor(inner) || inner.element.role == Role::Table)
            && (1..runs(message).len()).contains(&runs(tree).len())
            && runs(tree).concat().len() > 40
    };
    let mut pending = vec![message];
    while let Some(tree) = pending.pop() {
        if is_formula(tree) || is_panel(tree) || tree.children.windows(2).any(is_gap) {
            return false;
        }
        let is_code =
            |tree: &Tree| ["code", "pre"].contains(&tree.element.tag.as_str()) || is_named_code(tree);
        pending.extend(tree.children.iter().filter(|child| !is_code(child) && !is_control(&child.element)));
    }
    true
}

pub fn rebuild(message: &Tree) -> String {
    // Some apps show the Markdown itself, as one preformatted block.
    let is_source = |tree: &Tree| {
        tree.element.tag == "pre" && tree.children.iter().all(|child| child.element.role == Role::Text)
    };
    match message.walk().find(|tree| is_source(tree) && runs(tree) == runs(message)) {
        Some(source) => source.text(),
        None => blocks(&message.children, "\n\n"),
    }
}

fn blocks(trees: &[Tree], separator: &str) -> String {
    let parts = trees.chunk_by(|a, b| !holds_block(a) && !holds_block(b)).map(|chunk| match chunk {
        [tree] if holds_block(tree) => block(tree),
        line => line.iter().map(inline).collect::<String>().trim_matches('\n').into(),
    });
    parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join(separator)
}

fn holds_block(tree: &Tree) -> bool {
    tree.is_block()
        || is_listing(tree)
        || tree.element.role == Role::Other && tree.children.iter().any(holds_block)
}

/// Whether it is a code block's `code`, whose `pre` Chromium often leaves out of the tree.
pub fn is_listing(tree: &Tree) -> bool {
    tree.element.tag == "code" && (tree.element.class.contains("language-") || tree.text().contains('\n'))
}

/// Whether it holds a code block, and besides that at most the name of its language.
fn is_code_box(tree: &Tree) -> bool {
    let code = tree
        .walk()
        .find(|inner| is_listing(inner))
        .filter(|_| matches!(tree.element.role, Role::Group | Role::Other));
    code.is_some_and(|code| match runs(tree).strip_suffix(runs(code).as_slice()) {
        Some([]) => tree.element.tag != "blockquote",
        Some([caption]) => {
            code.element.class.contains(&format!("language-{}", caption.trim().to_lowercase()))
        }
        _ => false,
    })
}

/// Whether only its class says that it is a code block, and it holds nothing else.
fn is_named_code(tree: &Tree) -> bool {
    let has_own_text = |inner: &&Tree| {
        holds_block(inner)
            && inner.children.iter().any(|child| !holds_block(child) && !runs(child).is_empty())
    };
    tree.element.class.to_lowercase().replace(['-', '_'], "").contains("codeblock")
        && tree.walk().filter(|inner| !is_control(&inner.element)).filter(has_own_text).count() == 1
}

fn block(tree: &Tree) -> String {
    let element = &tree.element;
    let content = || blocks(&tree.children, "\n\n");
    match (element.role, element.tag.as_str()) {
        _ if is_editor(tree) => code_block(tree),
        _ if is_control(element) => String::new(),
        (_, "pre") => code_block(tree),
        _ if is_code_box(tree) || is_named_code(tree) => code_block(tree),
        (_, "blockquote") => content()
            .lines()
            .map(|line| format!("> {line}").trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("\n"),
        (Role::Heading, tag) => {
            let level = tag.strip_prefix('h').and_then(|level| level.parse().ok()).unwrap_or(2usize);
            format!("{} {}", "#".repeat(level.min(6)), content())
        }
        (Role::Separator, _) => "---".into(),
        (Role::List, _) => blocks(&tree.children, "\n"),
        (Role::Listitem, _) => {
            let (number, content) = item_content(tree);
            let marker = number.map_or("- ".into(), |number| format!("{number}. "));
            let indent = format!("\n{}", " ".repeat(marker.len()));
            format!("{marker}{}", blocks(content, "\n").replace('\n', &indent))
        }
        (Role::Table, _) => table(tree),
        _ => content(),
    }
}

/// A list item's number, and its content without the bullet or number that the browser draws.
fn item_content(item: &Tree) -> (Option<u32>, &[Tree]) {
    let Some((first, rest)) = item.children.split_first() else { return (None, &[]) };
    let marker = first.element.name.trim();
    match marker.strip_suffix('.').and_then(|number| number.parse().ok()) {
        Some(number) if !rest.is_empty() => (Some(number), rest),
        _ if ["•", "◦", "▪", "■"].contains(&marker) => (None, rest),
        _ => (None, &item.children),
    }
}

fn code_block(pre: &Tree) -> String {
    let code = pre.walk().find(|tree| tree.element.tag == "code").unwrap_or(pre);
    let classes = code.element.class.split_whitespace().chain(pre.element.class.split_whitespace());
    let language = classes.filter_map(|class| class.strip_prefix("language-")).next().unwrap_or_default();
    let children = code.children.iter().filter(|child| !is_control(&child.element)).cloned().collect();
    text::fenced(&Tree { element: code.element.clone(), children }.text()).replacen(
        '\n',
        &format!("{language}\n"),
        1,
    )
}

fn table(table: &Tree) -> String {
    let mut lines = Vec::new();
    for row in table.walk().filter(|tree| tree.element.role == Role::Row) {
        let cells: Vec<_> =
            row.children.iter().map(|cell| blocks(&cell.children, " ").replace('|', "\\|")).collect();
        lines.push(format!("| {} |", cells.join(" | ")));
        if lines.len() == 1 {
            lines.push(format!("|{}", " --- |".repeat(cells.len())));
        }
    }
    lines.join("\n")
}

fn inline(tree: &Tree) -> String {
    let element = &tree.element;
    if element.role == Role::Text && tree.children.is_empty() {
        return element.name.clone();
    }
    let content: String = tree.children.iter().map(inline).collect();
    match element.tag.as_str() {
        _ if content.is_empty() || is_control(element) => String::new(),
        _ if !element.url.is_empty()
            && element.url.trim_end_matches('/') != content.trim_end_matches('/') =>
        {
            format!("[{content}]({})", element.url)
        }
        "strong" | "b" => format!("**{content}**"),
        "em" | "i" => format!("*{content}*"),
        "del" | "s" => format!("~~{content}~~"),
        "code" if content.contains('`') => format!("`` {content} ``"),
        "code" => format!("`{content}`"),
        _ => content,
    }
}
