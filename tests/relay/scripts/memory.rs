//! No single call builds a value that is far past a script's limits.

use std::process::Stdio;

use crate::harness::Sandbox;

/// `s` is 8 MiB of text, `f` a closure that holds it, and `keys` a map with 48 MiB in its keys.
const LARGE: &str = r#"let s = "x "; for i in 0..22 { s += s; } let f = { let held = s; || held };
    fn keys(s) { let m = #{}; for i in 0..6 { m[s + i] = 1; } m }"#;

/// The exit code, and the most memory that the run held, in MiB.
fn peak(script: &str) -> (i32, i64) {
    let sandbox = Sandbox::new().script(&format!("{LARGE}\n{script}"));
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    let child =
        sandbox.command(&["run", "test.rhai"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (mut status, mut usage) = (0, std::mem::MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are valid, and all zeroes are a valid `rusage`.
    let usage = unsafe {
        assert!(libc::wait4(child.id() as i32, &mut status, 0, usage.as_mut_ptr()) > 0);
        usage.assume_init()
    };
    (libc::WEXITSTATUS(status), usage.ru_maxrss >> 10)
}

#[test]
fn a_call_that_would_build_a_huge_value_ends_the_run_within_the_stated_memory() {
    let many = "let v = []; for i in 0..200 { v.push(f); }";
    for script in [
        r#"s.split("");"#,
        "s.split();",
        "s.split_rev(' ', 99999999);",
        "(s + s).to_chars();",
        r#"s.replace("x", s);"#,
        r#"let t = "\n"; for i in 0..24 { t += t; } t.lines();"#,
        "let v = []; v.pad(1000, 1); v.join(s);",
        "let v = []; v.pad(1000, keys(s));",
        r#"let v = []; v.pad(50000, 1); let w = []; w.pad(5000, Fn("f").curry(v));"#,
        r#"let t = `{"a":1},`; for i in 0..20 { t += t; } parse_json(`{"k":[${t}1]}`);"#,
        r#"let t = "\x01"; for i in 0..23 { t += t; } note("" + keys(t));"#,
        &format!("{many} #{{ v: v }}.to_json();"),
        &format!("{many} throw v;"),
        &format!("{many} input(\"x\", v);"),
    ] {
        let (code, mebibytes) = peak(script);
        assert!(code == 3 && mebibytes < 256, "{script}: exit {code}, {mebibytes} MiB");
    }
}

/// Rhai does not count a map's keys, or what a function pointer holds.
#[test]
fn a_copy_of_the_largest_value_stays_within_the_stated_memory() {
    let items = "let item = []; item.pad(20000, #{ a: 1 });";
    // Each value grows by about 8 MiB at a step.
    for (start, step) in [
        ("let v = #{};", "v[s + i] = 1;"),
        (&*format!("{items} let v = #{{}};"), "v[`${i}`] = Fn(`f`).curry(item);"),
    ] {
        for steps in [7, 8, 26] {
            let script = format!("{start} for i in 0..{steps} {{ {step} }} let copies = [v, v, v, v];");
            let (code, mebibytes) = peak(&script);
            assert!(code == 3 && mebibytes < 256, "{script}: exit {code}, {mebibytes} MiB");
        }
    }
}

#[test]
fn large_values_within_the_limits_work() {
    let script = r#"assert(s.split(" ", 100000).len() == 100000 && s.split("y").len() == 1, "split");
        let v = []; v.pad(100000, "ab"); assert(v.join("\n").lines().len() == 100000 && `${v}`.len() == 600000, "join");"#;
    assert_eq!(peak(script).0, 0);
}
