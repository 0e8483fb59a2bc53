//! Standard error: progress bars on a terminal, advice and errors.

use std::io::Write;
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use vindex::{Control, GraphPlan, Monitor, Plan};

/// A plan that takes longer than this comes with advice on its cost.
const LONG_SECONDS: f64 = 3600.0;

pub struct Console {
    bar: ProgressBar,
    quiet: bool,
    /// What to add to a plan that takes long.
    advice_on_cost: &'static str,
    /// The signal that has interrupted the program.
    signal: OnceLock<i32>,
}

impl Console {
    pub fn new(quiet: bool, advice_on_cost: &'static str) -> Self {
        let target = if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let bar = ProgressBar::with_draw_target(None, target);
        bar.finish_and_clear();
        Self { bar, quiet, advice_on_cost, signal: OnceLock::new() }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        self.bar.suspend(work)
    }

    pub fn error(&self, message: &str) {
        self.say(&format!("error: {message}"));
    }

    pub fn interrupt(&self, signal: i32) {
        let _ = self.signal.set(signal);
    }

    pub fn signal(&self) -> Option<i32> {
        self.signal.get().copied()
    }

    pub fn describe(&self, plan: &Plan) -> String {
        let time = rough_time(plan.seconds);
        let objects = counted(plan.objects as u64, "object");
        let calls = counted(plan.calls, "call");
        let threads = counted(rayon::current_num_threads() as u64, "thread");
        let cost = format!("{objects}: at most {calls} to the measure, which take {time} on {threads}");
        let is_long = plan.seconds > LONG_SECONDS;
        if is_long { format!("{cost}; paid calls are kept if this is stopped{}", self.advice_on_cost) } else { cost }
    }

    pub fn describe_graph(&self, plan: &GraphPlan) -> String {
        let [easy, hard] = plan.usual_calls;
        let most = self.describe(&plan.most);
        if easy == plan.most.calls {
            return most;
        }
        let time = |calls: u64| rough_time(plan.most.seconds * calls as f64 / plan.most.calls as f64);
        let [easy, hard] = [easy, hard].map(|calls| format!("{} ({})", counted(calls, "call"), time(calls)));
        if easy == hard {
            format!("{most}\nusually {easy}")
        } else {
            format!("{most}\nusually from {easy} on easy data to {hard} on hard data")
        }
    }

    fn say(&self, message: &str) {
        let lines: Vec<_> = message.lines().map(printable).collect();
        let _ = self.aside(|| writeln!(std::io::stderr(), "{}", lines.join("\n")));
    }
}

impl Monitor for Console {
    fn stage(&self, name: &str, total: u64) {
        if !self.bar.is_hidden() {
            let template =
                if total > 0 { "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left" } else { "{msg} {spinner}" };
            self.bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
            self.bar.set_length(total);
            self.bar.set_message(printable(name));
            self.bar.reset();
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
    }

    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
    }

    fn planned(&self, plan: &Plan) {
        // A single quick insert is not worth announcing.
        if plan.calls > 0 && (plan.objects > 1 || plan.seconds > 1.0) {
            self.notice(&self.describe(plan));
        }
    }

    fn notice(&self, message: &str) {
        if !self.quiet {
            self.say(message);
        }
    }

    fn cancelled(&self) -> bool {
        self.signal().is_some()
    }
}

fn rough_time(seconds: f64) -> String {
    match Duration::try_from_secs_f64(seconds) {
        Ok(time) if seconds >= 1.0 => format!("about {}", HumanDuration(time)),
        _ => "under a second".into(),
    }
}

/// An error, with its remedy in the program's own options and commands.
pub fn worded(error: &vindex::Error) -> String {
    error.worded(|control| match control {
        Control::Switch(name) | Control::Setting(name) => format!("--{name}"),
        Control::Command(name) => format!("`vindex {name}`"),
    })
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Escapes every character of a user's text that a terminal would act on.
pub fn printable(text: &str) -> String {
    // Unicode's controls of direction reverse the rest of a line, and its separators of lines end one.
    let is_acted_on = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().flat_map(|c| if is_acted_on(c) { c.escape_default().collect() } else { vec![c] }).collect()
}
