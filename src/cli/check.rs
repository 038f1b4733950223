use super::{Exit, REFUSED, output, run::ScriptArguments};
use crate::{
    config::Home,
    model::{Access, text},
    runner,
};

/// Find a script's faults, and show its seats and the most that it could send. Nothing is sent
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay check debate.rhai
  relay check debate.rhai --seat con=gemini-cli   as it would run with this flag")]
pub struct CheckArguments {
    #[command(flatten)]
    script: ScriptArguments,
}

pub async fn run(CheckArguments { script }: CheckArguments, home: &Home) -> Exit {
    let checked = runner::check(home, script.plan()?).await?;
    if !checked.problems.is_empty() {
        checked.problems.iter().for_each(output::error);
        return Ok(REFUSED);
    }
    let inputs = checked.inputs.iter().map(|(name, default)| {
        let default = default
            .as_ref()
            .map_or("required".into(), |default| format!("default: {}", text::excerpt(default, 60)));
        vec!["input".into(), name.clone(), default]
    });
    let seats = checked.seats.iter().map(|(name, apps, options)| {
        let access = if options.access == Access::None {
            String::new()
        } else {
            format!(" (needs --allow {})", options.access)
        };
        let apps =
            if apps.is_empty() { format!("optional: --seat {name}=APP") } else { apps.join(", or else ") };
        vec!["seat".into(), name.clone(), format!("{apps}{access}")]
    });
    let rounds = checked.bounds.rounds.value as usize;
    let seat_count = checked.seats.iter().filter(|(_, apps, _)| !apps.is_empty()).count();
    output::print(&format!(
        "{}No fault found. A run sends at most {}: {} × {} + 1 summary.",
        output::table(&inputs.chain(seats).collect::<Vec<_>>()),
        text::count(rounds * seat_count + 1, "prompt"),
        text::count(rounds, "round"),
        text::count(seat_count, "seat"),
    ))?;
    Ok(0)
}
