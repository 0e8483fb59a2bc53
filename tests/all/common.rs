//! What the tests share: a counting measure, seeded data, brute force, and the program in a sandbox.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::Value;
use vindex::measure::Failure;
use vindex::{Answer, Builder, Entry, Index, Measure, Spec};

pub type Point = Vec<f64>;

pub fn euclidean(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum::<f64>().sqrt()
}

pub fn squared(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum()
}

type Function = dyn Fn(&Point, &Point) -> Result<f64, Failure> + Send + Sync;

/// A measure that notes a hash of each argument of each call.
#[derive(Clone)]
pub struct Counted {
    function: Arc<Function>,
    spec: Spec,
    calls: Arc<Mutex<Vec<[u64; 2]>>>,
}

impl Counted {
    pub fn new(metric: bool, function: impl Fn(&Point, &Point) -> f64 + Send + Sync + 'static) -> Self {
        Self::fallible(metric, move |a, b| Ok(function(a, b)))
    }

    pub fn fallible(
        metric: bool,
        function: impl Fn(&Point, &Point) -> Result<f64, Failure> + Send + Sync + 'static,
    ) -> Self {
        Self { function: Arc::new(function), spec: Spec::new("counted").metric(metric), calls: Arc::default() }
    }

    pub fn symmetric(self, symmetric: bool) -> Self {
        Self { spec: self.spec.symmetric(symmetric), ..self }
    }

    pub fn calling(mut self, calling: Value) -> Self {
        self.spec.calling = spelled(calling);
        self
    }

    pub fn similarity(self) -> Self {
        Self { spec: self.spec.similarity(true), ..self }
    }

    /// The arguments of each call since the last time.
    pub fn log(&self) -> Vec<[u64; 2]> {
        std::mem::take(&mut *self.calls.lock().unwrap())
    }

    pub fn between(&self, a: &Point, b: &Point) -> f32 {
        (self.function)(a, b).unwrap() as f32
    }

    /// The calls since the last time, and how many of them repeated a pair in either order.
    pub fn take(&self) -> (u64, usize) {
        let mut pairs = self.log();
        let calls = pairs.len();
        pairs.iter_mut().for_each(|pair| pair.sort_unstable());
        pairs.sort_unstable();
        pairs.dedup();
        (calls as u64, calls - pairs.len())
    }
}

/// The most calls that the checks along the way and at the end take, in a command with so many calls in all.
pub fn check_calls(calls: u64) -> u64 {
    let dues = std::iter::successors(Some(0), |&due: &u64| Some(due + (due / 4).clamp(1000, 20_000)));
    2 * dues.take_while(|&due| due < calls).count() as u64
}

pub fn hash(point: &Point) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(point))
}

impl Measure for Counted {
    type Object = Point;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn distance(&self, a: &Point, b: &Point) -> Result<f64, Failure> {
        self.calls.lock().unwrap().push([hash(a), hash(b)]);
        (self.function)(a, b)
    }

    fn encode(&self, point: &Point) -> Result<Vec<u8>, Failure> {
        Ok(bytemuck::cast_slice(point).to_vec())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Point, Failure> {
        Ok(bytemuck::pod_collect_to_vec(bytes))
    }
}

/// Points in a cube of eight dimensions that is moved by `offset`.
pub fn cloud(count: usize, offset: f64, seed: u64) -> Vec<Point> {
    let rng = &mut Rng::with_seed(seed);
    (0..count).map(|_| (0..8).map(|axis| offset + rng.f64() / f64::from(1 + axis / 3)).collect()).collect()
}

/// Points of a small grid, so that many are the same and most distances tie.
pub fn grid(count: usize, rng: &mut Rng) -> Vec<Point> {
    (0..count).map(|_| (0..3).map(|_| f64::from(rng.u8(0..5))).collect()).collect()
}

/// Sets of numbers, in families of six that share some. Sets of two families have nothing in common.
pub fn families(count: usize, seed: u64) -> Vec<Point> {
    let rng = &mut Rng::with_seed(seed);
    let set = |number: usize| {
        let share = 0.2 + 0.8 * rng.f64();
        let shared = (0..40).filter(|&member| member < 4 || rng.f64() < share);
        shared.chain([100 + number % 6]).map(|member| (number / 6 * 1000 + member) as f64).collect()
    };
    let mut sets: Vec<_> = (0..count).map(set).collect();
    rng.shuffle(&mut sets);
    sets
}

fn shared(a: &Point, b: &Point) -> f64 {
    if (a[0] - b[0]).abs() > 500.0 { 0.0 } else { a.iter().filter(|member| b.contains(member)).count() as f64 }
}

/// Not symmetric, but 1 both ways for nearly all pairs of [`families`].
pub fn containment(a: &Point, b: &Point) -> f64 {
    1.0 - shared(a, b) / a.len() as f64
}

pub fn jaccard(a: &Point, b: &Point) -> f64 {
    1.0 - shared(a, b) / ((a.len() + b.len()) as f64 - shared(a, b))
}

/// Going up costs three times as much as going down.
pub fn uphill(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(x, y)| (3.0 * (y - x)).max(x - y)).sum()
}

/// Ids count from `first`. One object in 50 is labelled `rare`, and the others `even` or `odd`.
pub fn entries(points: &[Point], first: usize) -> Vec<Entry<Point>> {
    let label = |number: usize| if number % 50 == 7 { "rare" } else { ["even", "odd"][number % 2] };
    (first..)
        .zip(points)
        .map(|(number, point)| Entry::new(number.to_string(), point.clone()).label(label(number)))
        .collect()
}

pub fn built(folder: &Path, measure: &Counted, entries: &[Entry<Point>]) -> Index<Counted> {
    Builder::new(measure.clone()).build(folder, entries.to_vec()).unwrap();
    measure.take();
    Index::open(folder, measure.clone()).unwrap()
}

/// Every entry by rising distance, with ties in the order given.
pub fn brute_force<'a>(
    measure: &Counted,
    entries: impl IntoIterator<Item = &'a Entry<Point>>,
    query: &Point,
) -> Vec<(String, f32)> {
    let mut ranked: Vec<_> =
        entries.into_iter().map(|entry| (entry.id.clone(), measure.between(query, &entry.object))).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranked
}

pub fn first(mut ranked: Vec<(String, f32)>, k: usize) -> Vec<(String, f32)> {
    ranked.truncate(k);
    ranked
}

pub fn found(answer: &Answer) -> Vec<(String, f32)> {
    answer.neighbors.iter().map(|neighbor| (neighbor.id.clone(), neighbor.measured().unwrap())).collect()
}

/// Options that are spelled in JSON, as front ends hand them over.
pub fn spelled<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// The entry for the bytes of an image file.
pub fn from_image(id: &str, bytes: Vec<u8>, measure: &vindex::AnyMeasure) -> vindex::Result<Entry<vindex::Object>> {
    vindex::input::Reader::new(measure, &Default::default(), &())?.read(id, vindex::input::Given::Image(bytes))
}

/// Keeps each notice, with the calls that the measure had made since the one before.
pub struct Notices(pub Counted, pub Mutex<Vec<(u64, String)>>);

impl vindex::Monitor for Notices {
    fn notice(&self, message: &str) {
        self.1.lock().unwrap().push((self.0.log().len() as u64, message.to_owned()));
    }
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

/// The files under a folder, relative to it and sorted.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.path().strip_prefix(folder).unwrap().to_owned())
        .collect()
}

/// Files that go away meanwhile are passed over.
pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for file in files(from) {
        std::fs::create_dir_all(to.join(&file).parent().unwrap()).unwrap();
        let _ = std::fs::copy(from.join(&file), to.join(&file));
    }
}

/// A folder to run the program in.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `points.jsonl`, whose points lie on a parabola, and an index of it.
    pub fn with_points(count: usize) -> Self {
        let sandbox = Self::new();
        let line = |n: usize| {
            format!(
                "{{\"id\": \"p{n}\", \"label\": \"c{}\", \"meta\": {{\"n\": {n}}}, \"vector\": [{n}, {}]}}\n",
                n % 3,
                n * n / 7
            )
        };
        sandbox.write("points.jsonl", (0..count).map(line).collect::<String>());
        sandbox.run("build points.jsonl");
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Whether a writer holds the lock of its index.
    pub fn is_locked(&self) -> bool {
        std::fs::File::open(self.path(".vindex/writer.lock")).unwrap().try_lock().is_err()
    }

    pub fn rename(&self, from: &str, to: &str) {
        std::fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vindex"));
        for name in ["VINDEX_INDEX", "VINDEX_MEASURE_CMD", "VINDEX_MEASURE_SERVER", "VINDEX_ROOT", "VINDEX_HINT_CMD"] {
            command.env_remove(name);
        }
        command.args(shell_words::split(line).unwrap()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard output and error of a run that has to succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> (String, String) {
        texts(self.command(line).output().unwrap(), 0)
    }

    #[track_caller]
    pub fn json_lines(&self, line: &str) -> Vec<Value> {
        self.run(&format!("--json {line}")).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.json_lines(line).remove(0)
    }

    /// Runs what has to fail with a message that has these parts.
    #[track_caller]
    pub fn fails(&self, line: &str, parts: &[&str]) {
        assert_mentions(&texts(self.command(line).output().unwrap(), 1).1, parts);
    }
}

pub trait Running {
    /// Waits for its first line on standard error, which has to have this part.
    fn says(&mut self, part: &str);
}

impl Running for Child {
    #[track_caller]
    fn says(&mut self, part: &str) {
        let mut line = String::new();
        BufReader::new(self.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_mentions(&line, &[part]);
    }
}

#[track_caller]
pub fn texts(output: Output, status: i32) -> (String, String) {
    let [out, error] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert_eq!(output.status.code(), Some(status), "{error}");
    (out, error)
}

pub fn neighbor_ids(answer: &Value) -> Vec<&str> {
    answer["neighbors"].as_array().unwrap().iter().map(|neighbor| neighbor["id"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !is_so() {
        assert!(start.elapsed().as_secs() < 120, "it never came to that");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}
