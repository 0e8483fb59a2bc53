//! Runs native work without the GIL, lets Ctrl-C stop it, and turns its errors into exceptions.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyException, PyKeyError, PyOSError, PyValueError};
use pyo3::prelude::*;
use vindex::{Control, Error, ErrorKind, Monitor, Plan};

pyo3::create_exception!(vindex, VindexError, PyException, "An index, or what was asked of it, is at fault.");

const POLL: Duration = Duration::from_millis(50);

/// Only the thread that came from Python can see its signals.
pub struct Watch {
    caller: ThreadId,
    polled: Mutex<Instant>,
    is_stopped: AtomicBool,
    cause: Mutex<Option<PyErr>>,
}

impl Watch {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            caller: std::thread::current().id(),
            polled: Mutex::new(Instant::now()),
            is_stopped: false.into(),
            cause: None.into(),
        })
    }

    /// Stops the work, which then ends with this exception.
    pub fn stop(&self, cause: PyErr) {
        self.cause.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause);
        self.is_stopped.store(true, Relaxed);
    }

    fn log(&self, level: &str, message: &str) {
        let log = |py: Python<'_>| {
            py.import("logging")?.call_method1("getLogger", ("vindex",))?.call_method1(level, ("%s", message)).map(drop)
        };
        Python::attach(log).unwrap_or_else(|cause| self.stop(cause));
    }

    /// On the caller's thread, which is thus also the one that a callable runs on.
    pub fn run<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> vindex::Result<T> + Send) -> PyResult<T> {
        vindex::ready_thread();
        let result = py.detach(work);
        self.cause.lock().unwrap_or_else(PoisonError::into_inner).take().map_or_else(|| result.map_err(raise), Err)
    }

    /// A program's batch can keep the caller's thread waiting for long.
    pub fn run_under<T: Send>(
        &self,
        is_program: bool,
        py: Python<'_>,
        work: impl FnOnce() -> vindex::Result<T> + Send,
    ) -> PyResult<T> {
        if is_program { self.run_aside(py, work) } else { self.run(py, work) }
    }

    /// For work that leaves the caller's thread waiting on others for long.
    pub fn run_aside<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> vindex::Result<T> + Send) -> PyResult<T> {
        self.run(py, || {
            std::thread::scope(|scope| {
                let worker = scope.spawn(|| {
                    vindex::ready_thread();
                    work()
                });
                while !worker.is_finished() && !self.cancelled() {
                    std::thread::sleep(Duration::from_millis(2));
                }
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

impl Monitor for Watch {
    fn planned(&self, plan: &Plan) {
        self.notice(&format!("{} objects: at most {} calls to the measure", plan.objects, plan.calls));
    }

    fn notice(&self, message: &str) {
        self.log("info", message);
    }

    fn warning(&self, message: &str) {
        self.log("warning", message);
    }

    fn cancelled(&self) -> bool {
        if std::thread::current().id() == self.caller {
            let mut polled = self.polled.lock().unwrap_or_else(PoisonError::into_inner);
            if polled.elapsed() >= POLL {
                *polled = Instant::now();
                Python::attach(|py| py.check_signals()).unwrap_or_else(|cause| self.stop(cause));
            }
        }
        self.is_stopped.load(Relaxed)
    }
}

/// A callable's exception comes back as itself, with a note of the pair where Python has notes.
pub fn raise(error: Error) -> PyErr {
    let message = error.worded(|control| match control {
        Control::Switch("no-header") => "header=False".into(),
        Control::Switch("channels-last") => "channels_first=False".into(),
        Control::Switch("no-records") => "records=False".into(),
        Control::Setting("pick") => "Program(pick=)".into(),
        Control::Setting("measure-timeout") => "Program(timeout=)".into(),
        Control::Setting("measure-cmd" | "measure-server") => "measure=".into(),
        Control::Switch(name) => format!("{}=True", name.replace('-', "_")),
        Control::Setting(name) => format!("{}=", name.replace('-', "_")),
        Control::Command(name @ ("build" | "verify" | "repair")) => format!("vindex.{name}()"),
        Control::Command("list") => "Index.ids".into(),
        Control::Command(name) => format!("Index.{}()", name.replace('-', "_")),
    });
    match (error.kind(), error) {
        (_, Error::Measure { a, b, cause }) => match cause.downcast::<PyErr>() {
            Ok(exception) => {
                let mut note = format!("while measuring {a:?} against {b:?}");
                if Python::attach(|py| exception.is_instance_of::<PyException>(py)) {
                    note += "; retries= tries a call again, and skip_failed=True records such pairs and goes on";
                }
                let _ = Python::attach(|py| exception.value(py).call_method1("add_note", (note,)).map(drop));
                *exception
            }
            Err(_) => PyValueError::new_err(message),
        },
        (_, Error::Io { cause, .. }) => PyOSError::new_err((cause.raw_os_error(), message)),
        (_, Error::UnknownId(id)) => PyKeyError::new_err(id),
        (_, Error::Forked) => VindexError::new_err(message),
        (ErrorKind::Input | ErrorKind::Request, _) => PyValueError::new_err(message),
        _ => VindexError::new_err(message),
    }
}

pub fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|cause| PyValueError::new_err(format!("a faulty option: {cause}")))
}

pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|cause| PyValueError::new_err(cause.to_string()))
}
