//! Rhai's own functions, wrapped where they would build a huge value, or change a string and give nothing.

use std::{any::TypeId, rc::Rc};

use rhai::{Array, Dynamic, Engine, FuncInfo, ImmutableString, Map, NativeCallContext};

use super::{
    errors::{self, ScriptResult},
    host::Host,
    size,
};

/// Rhai's methods that change a string in place and give `()`.
const STRING_EDITS: &[&str] = &[
    "append",
    "clear",
    "crop",
    "make_lower",
    "make_upper",
    "pad",
    "remove",
    "replace",
    "set",
    "trim",
    "truncate",
];

struct Wrapper {
    name: String,
    parameters: Vec<TypeId>,
    is_too_large: Option<size::Test>,
    edits_string: bool,
}

/// A wrapper hides the function that it wraps, so it calls that in `originals`, an engine with no wrappers.
pub fn wrap(rhai: &mut Engine, originals: Engine, host: &Rc<Host>) {
    let originals = Rc::new(originals);
    for wrapper in originals.collect_fn_metadata(None, Wrapper::of, true) {
        let (originals, host) = (originals.clone(), host.clone());
        rhai.register_raw_fn(wrapper.name.clone(), wrapper.parameters.clone(), move |context, arguments| {
            wrapper.call(&originals, &host, &context, arguments)
        });
    }
}

impl Wrapper {
    fn of(function: FuncInfo) -> Option<Self> {
        let (name, parameters) = (function.metadata.name.as_str(), &function.metadata.param_types);
        let first = *parameters.first()?;
        let (is_too_large, edits_string) = if first == TypeId::of::<ImmutableString>() {
            (size::test_for_string(name), STRING_EDITS.contains(&name))
        } else if first == TypeId::of::<Array>() || first == TypeId::of::<Map>() {
            (size::test_for_collection(name), false)
        } else {
            return None;
        };
        (is_too_large.is_some() || edits_string).then(|| Self {
            name: name.into(),
            parameters: parameters.to_vec(),
            is_too_large,
            edits_string,
        })
    }

    fn call(
        &self,
        originals: &Engine,
        host: &Host,
        context: &NativeCallContext,
        arguments: &mut [&mut Dynamic],
    ) -> ScriptResult<Dynamic> {
        // Rhai prints what `print` and `debug` give, and would do so in both engines.
        let name = match self.name.as_str() {
            "print" => "to_string",
            "debug" => "to_debug",
            name => name,
        };
        if self.is_too_large.is_some_and(|test| test(originals, arguments)) {
            host.usage.exceeded.set(Some("size"));
            // Where one of these two fails, Rhai writes the whole value out by itself.
            return if matches!(name, "to_string" | "to_debug") {
                Ok("".into())
            } else {
                Err(errors::terminated())
            };
        }
        // `s.trim();` changes `s`, and `let t = s.trim();` leaves it alone.
        let is_statement = host.statement_calls.borrow().contains(&context.call_position());
        let before = (self.edits_string && !is_statement).then(|| arguments[0].clone());
        let stored = context.store_data();
        let original = stored.create_context(originals);
        match before {
            Some(mut copy) => {
                let rest = arguments[1..].iter_mut().map(|argument| &mut **argument);
                let mut on_copy: Vec<&mut Dynamic> = [&mut copy].into_iter().chain(rest).collect();
                original.call_native_fn_raw(name, true, &mut on_copy).map(|_| copy)
            }
            None => {
                let result = original.call_native_fn_raw(name, true, arguments)?;
                Ok(if self.edits_string { arguments[0].clone() } else { result })
            }
        }
    }
}
