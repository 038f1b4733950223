//! A Rhai engine with no files, network, clock, `eval` or `import`, and bounds on its work.

use std::rc::Rc;

use rhai::{
    Dynamic, Engine, FLOAT, INT, OptimizationLevel, Token,
    packages::{Package, StandardPackage},
};

use super::{
    builtins,
    errors::{self, ScriptResult},
    handles,
    host::Host,
    limits::{ELEMENTS, STRING_BYTES, too_much},
};

pub fn new(host: &Rc<Host>) -> Engine {
    let standard = StandardPackage::new();
    let bounded = || {
        let mut rhai = Engine::new_raw();
        standard.register_into_engine(&mut rhai);
        handles::register(&mut rhai);
        rhai.set_max_call_levels(64).set_max_expr_depths(128, 128).set_max_variables(1000);
        rhai.set_max_string_size(STRING_BYTES).set_max_array_size(ELEMENTS).set_max_map_size(ELEMENTS);
        rhai
    };
    let mut rhai = bounded();
    builtins::wrap(&mut rhai, bounded(), host);
    rhai.set_strict_variables(true).set_optimization_level(OptimizationLevel::None).disable_symbol("eval");
    // `private` is a seat's option, and Rhai's keyword for hiding a module's functions, of which there are none.
    #[expect(deprecated, reason = "Rhai marks this hook as volatile, not as going away")]
    rhai.on_parse_token(|token, _, _| match token {
        Token::Private => Token::Identifier(Box::new("private".into())),
        other => other,
    });
    // The built-in `sleep` cannot be interrupted, and can only be removed by hiding it.
    let no_clock = || errors::runtime("scripts have no clock, so they cannot sleep");
    rhai.register_fn("sleep", move |_: INT| -> ScriptResult<()> { Err(no_clock()) });
    rhai.register_fn("sleep", move |_: FLOAT| -> ScriptResult<()> { Err(no_clock()) });

    // Standard output belongs to the summary, so these write notes.
    let (printer, debugger) = (host.clone(), host.clone());
    rhai.on_print(move |text| printer.print(text));
    rhai.on_debug(move |text, _, _| debugger.print(text));

    let host = host.clone();
    rhai.on_progress(move |_| {
        let is_due = host.usage.count_operation();
        let exceeded = host.usage.exceeded.get();
        let is_over = host.engine.borrow_mut().as_mut().is_some_and(|(engine, _)| {
            exceeded.into_iter().for_each(|what| engine.end(too_much(what)));
            if is_due {
                engine.poll();
            }
            engine.is_over()
        });
        // A termination can be caught inside a callback, so it is raised again at every step.
        (is_over || exceeded.is_some()).then_some(Dynamic::UNIT)
    });
    rhai
}
