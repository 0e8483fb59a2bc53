//! Progress, advice and cancellation. Any thread may have news; only the caller's tells the host.

use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use engine::{Monitor, Plan, Result};

use crate::foreign::{User, c_string};

const INTERVAL: Duration = Duration::from_millis(50);

/// Callbacks for one call, of which either may be NULL. They run only on the thread that made the call, and
/// their texts are valid while they run.
#[repr(C)]
pub struct vindex_progress {
    /// Runs at the start, and then up to 20 times a second. A `total` of 0 is unknown. Returning false stops the
    /// work with `VINDEX_CANCELLED`; the same call then goes on later with what has been measured.
    pub step: Option<unsafe extern "C" fn(user: *mut c_void, stage: *const c_char, done: u64, total: u64) -> bool>,
    /// Gets advice, a sentence at a time, such as what a build will cost.
    pub notice: Option<unsafe extern "C" fn(user: *mut c_void, message: *const c_char)>,
    /// Is passed to both.
    pub user: *mut c_void,
}

pub struct Watch {
    step: Option<unsafe extern "C" fn(*mut c_void, *const c_char, u64, u64) -> bool>,
    notice: Option<unsafe extern "C" fn(*mut c_void, *const c_char)>,
    user: User,
    caller: ThreadId,
    news: Mutex<News>,
    done: AtomicU64,
    is_stopped: AtomicBool,
}

#[derive(Default)]
struct News {
    stage: CString,
    total: u64,
    notices: Vec<CString>,
    told: Option<Instant>,
}

impl Watch {
    pub unsafe fn new(progress: *const vindex_progress) -> Arc<Self> {
        let none = vindex_progress { step: None, notice: None, user: std::ptr::null_mut() };
        let &vindex_progress { step, notice, user } = unsafe { progress.as_ref() }.unwrap_or(&none);
        let caller = std::thread::current().id();
        let news = Mutex::new(News { stage: c"starting".into(), ..News::default() });
        Arc::new(Self { step, notice, user: User(user), caller, news, done: 0.into(), is_stopped: false.into() })
    }

    /// Where the measure can do without the caller's thread, that is kept free for the callbacks.
    pub fn run<T: Send>(&self, needs_caller: bool, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.cancelled() {
            return Err(engine::Error::Cancelled);
        }
        let result = if needs_caller || self.step.is_none() { work() } else { self.run_aside(work) };
        self.pass_on_notices();
        result
    }

    fn run_aside<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let (alive, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || {
                let _alive = alive;
                engine::ready_thread();
                work()
            });
            while ended.recv_timeout(INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.cancelled();
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass_on_notices(&self) {
        let notices = std::mem::take(&mut self.news().notices);
        if let Some(notice) = self.notice {
            notices.iter().for_each(|message| unsafe { notice(self.user.0, message.as_ptr()) });
        }
    }

    /// The stage and its total, if it is time to tell those.
    fn due(&self) -> Option<(CString, u64)> {
        let mut news = self.news();
        news.told.is_none_or(|told| told.elapsed() >= INTERVAL).then(|| {
            news.told = Some(Instant::now());
            (news.stage.clone(), news.total)
        })
    }
}

impl Monitor for Watch {
    fn stage(&self, name: &str, total: u64) {
        let mut news = self.news();
        news.stage = c_string(name);
        news.total = total;
        self.done.store(0, Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }

    fn planned(&self, plan: &Plan) {
        self.notice(&format!("{} objects: at most {} calls to the measure", plan.objects, plan.calls));
    }

    fn notice(&self, message: &str) {
        self.news().notices.push(c_string(message));
    }

    fn cancelled(&self) -> bool {
        let is_heard = (self.step.is_some() || self.notice.is_some()) && !self.is_stopped.load(Relaxed);
        if is_heard
            && std::thread::current().id() == self.caller
            && let Some((stage, total)) = self.due()
        {
            self.pass_on_notices();
            let step = |step: unsafe extern "C" fn(_, _, _, _) -> bool| unsafe {
                step(self.user.0, stage.as_ptr(), self.done.load(Relaxed), total)
            };
            self.is_stopped.store(!self.step.is_none_or(step), Relaxed);
        }
        self.is_stopped.load(Relaxed)
    }
}
