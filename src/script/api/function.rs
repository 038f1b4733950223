//! The form in which a script function is declared.

use std::rc::Rc;

use crate::script::host::Host;

pub struct Function {
    /// A property's is `get NAME`.
    pub name: &'static str,
    pub doc: &'static [&'static str],
    /// Each parameter's name and Rust type.
    pub parameters: &'static [(&'static str, &'static str)],
    /// Its Rust type, or empty.
    pub result: &'static str,
    pub register: fn(&mut rhai::Engine, String, Rc<Host>),
}

/// Makes a list of [`Function`]. The first parameter is the `HostCall`, and each body gives a `ScriptResult`.
macro_rules! functions {
    ($(
        $(#[doc = $doc:literal])*
        fn $($name:ident)+ ($call:pat $(, $parameter:ident: $kind:ty)*) $(-> $result:ty)? $body:block
    )+) => {
        &[$(Function {
            name: stringify!($($name)+),
            doc: &[$($doc),*],
            parameters: &[$((stringify!($parameter), stringify!($kind))),*],
            result: stringify!($($result)?),
            register: |rhai, name, host| {
                type Given = ScriptResult<$($result)?>;
                rhai.register_fn(name, move |context: NativeCallContext $(, $parameter: $kind)*| -> Given {
                    let $call = HostCall { host: &host, context };
                    $body
                });
            },
        }),+]
    };
}
pub(super) use functions;

impl Function {
    /// Its entry in a Rhai definition file.
    pub fn definition(&self) -> String {
        let doc: String = self.doc.iter().map(|line| format!("///{line}\n")).collect();
        let parameters: Vec<String> =
            self.parameters.iter().map(|(name, kind)| format!("{name}: {}", script_type(kind))).collect();
        let result = if self.result.is_empty() { "()" } else { script_type(self.result) };
        format!("{doc}fn {}({}) -> {result};\n", self.name, parameters.join(", "))
    }
}

fn script_type(rust_type: &str) -> &str {
    match rust_type {
        "&str" | "Text" | "ImmutableString" => "String",
        "Dynamic" => "?",
        "INT" => "int",
        "SeatHandle" => "Seat",
        "ReplyHandle" => "Reply",
        same => same,
    }
}
