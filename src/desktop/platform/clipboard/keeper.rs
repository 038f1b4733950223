//! A small process that offers the person's clipboard content, as `xclip` does, so that it outlives relay.
//! It ends as soon as anything else is copied.

use std::{
    env,
    io::{self, Read, Write},
    os::unix::process::CommandExt,
    process::{self, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use super::{ClipboardContent, ClipboardResult, SystemClipboard};

const NAME: &str = "clipboard-keeper";

/// Whether this program calls [`serve_if_asked`]. Another program that uses the library must not be started again.
static AVAILABLE: AtomicBool = AtomicBool::new(false);

pub fn serve_if_asked() {
    if env::args_os().next().is_some_and(|name| name == NAME) {
        process::exit(serve().is_err().into());
    }
    AVAILABLE.store(true, Ordering::Relaxed);
}

fn serve() -> ClipboardResult<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let (mut content, mut rest) = (ClipboardContent::new(), input.as_slice());
    while let Some((header, body)) = rest.split_first_chunk() {
        let header = u64::from_ne_bytes(*header);
        let (bytes, after) =
            body.split_at_checked(header as u32 as usize).ok_or("the content was cut short")?;
        content.push(((header >> 32) as u32, bytes.into()));
        rest = after;
    }
    let owner = SystemClipboard::own()?;
    writeln!(io::stdout())?;
    owner.serve(&content)
}

/// Returns once the keeper owns the clipboard.
pub fn start(content: &ClipboardContent) -> ClipboardResult<()> {
    if !AVAILABLE.load(Ordering::Relaxed) {
        return Err("this program cannot be a keeper".into());
    }
    let display =
        ["DISPLAY", "XAUTHORITY", "HOME"].into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let mut command = Command::new("/proc/self/exe");
    command.arg0(NAME).env_clear().envs(display).current_dir("/").process_group(0);
    let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let pipes = keeper.stdin.take().zip(keeper.stdout.take());
    thread::spawn(move || keeper.wait());
    let (mut input, mut output) = pipes.ok_or("the keeper has no pipes")?;
    for (format, bytes) in content {
        input
            .write_all(&(u64::from(*format) << 32 | u64::from(u32::try_from(bytes.len())?)).to_ne_bytes())?;
        input.write_all(bytes)?;
    }
    drop(input);
    Ok(output.read_exact(&mut [0])?)
}
