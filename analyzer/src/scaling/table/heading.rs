//! What a column holds, going by its heading.

use super::number::seconds_in;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Count(CountKind),
    Threads,
    Time(TimeKind),
    Speedup,
    Size,
    /// Names a variant of the program or the machine.
    Series,
    /// Tells repeats apart or follows from the times, so it never makes a series.
    Incidental,
    Unknown,
}

/// The better a kind serves as the count, the earlier it comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CountKind {
    Ranks,
    Cores,
    Nodes,
    /// A bare `n`, which is the size where another column is the count.
    N,
}

/// The better a kind serves as the time, the earlier it comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeKind {
    /// "Time", "Wall time [s]", "Mean runtime".
    Whole,
    /// "Run 1", "Trial 2": one of several columns of repeats.
    Repeat,
    /// "Solve time", "Max time".
    Qualified,
}

const RANKS: &str = "rank ranks nrank nranks numranks np nproc nprocs numproc numprocs proc procs process \
    processes nprocesses processor processors task tasks ntasks pe pes npes workers prozesse prozessoren \
    processi procesos processus 进程 进程数";
const CORES: &str = "core cores ncore ncores cpu cpus ncpu ncpus gpu gpus ngpus kerne 核数";
const NODES: &str = "node nodes nnodes hosts knoten 节点数";
const THREADS: &str = "thread threads nthread nthreads numthreads omp openmp nt 线程数";
const TIME: &str = "time times t tp runtime walltime wall wallclock elapsed real duration makespan seconds \
    sec secs exectime zeit laufzeit tempo tiempo temps 时间 运行时间";
/// Words that leave a time the whole run's.
const WHOLE: &str = "run running execution exec clock taken measured mean avg average median in of the p n";
const SPREAD: &str = "std stdev stddev sd dev deviation err error stderr var variance ci spread ideal \
    predicted expected theoretical linear amdahl gustafson stamp timestamp start end date steps";
const SIZE: &str = "size sizes problem problemsize grid mesh nx elements cells particles atoms unknowns dofs \
    dim dimension resolution workload";
const SERIES: &str = "series version variant implementation impl algorithm algo method solver machine \
    cluster system platform config configuration mode case benchmark app application program code \
    compiler schedule strategy label dataset input";
const REPEAT: &str = "run rep repeat repetition trial try attempt sample measurement";
const INCIDENTAL: &str = "id index iter iteration job jobid seed note notes comment comments status host \
    hostname day efficiency eff karp fraction cost";

#[derive(Clone, Debug)]
pub struct Heading {
    /// As it was written.
    pub text: String,
    words: Vec<String>,
}

impl Heading {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), words: words(text) }
    }

    fn has(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_in(list, word))
    }

    /// Whether `name`, from the command line, means this heading.
    pub fn is_called(&self, name: &str) -> bool {
        let name = words(name);
        let bare = self.words.iter().filter(|word| seconds_in(word).is_none());
        !name.is_empty() && (name == self.words || name.iter().eq(bare))
    }

    pub fn meaning(&self) -> Meaning {
        let joined = self.words.concat();
        let is = |list: &str| is_in(list, &joined);
        let is_share = self.text.contains('%') || self.has("per ppn percent usage util utilization");
        let numbered = self.words.iter().any(|word| word.parse::<u32>().is_ok());
        let is_time = self.has(TIME) || (self.unit(false).is_some() && !self.text.contains("/s"));
        if self.has(SPREAD) || self.has("efficiency eff") {
            Meaning::Incidental
        } else if joined.contains("speedup") || is("s sp 加速比") {
            Meaning::Speedup
        } else if numbered && self.has(REPEAT) {
            Meaning::Time(TimeKind::Repeat)
        } else if is_time || is("mean avg average median") {
            let plain = |word: &String| is_in(TIME, word) || is_in(WHOLE, word) || seconds_in(word).is_some();
            let may_be_minimum = self.has("min") && !self.sets_apart("min");
            let whole = self.words.iter().all(plain) && !may_be_minimum;
            Meaning::Time(if whole { TimeKind::Whole } else { TimeKind::Qualified })
        } else if self.has(THREADS) {
            Meaning::Threads
        } else if is("p nump mpi mpisize commsize worldsize") || (self.has(RANKS) && !is_share) {
            Meaning::Count(CountKind::Ranks)
        } else if self.has(CORES) && !is_share && !self.has("model type") {
            Meaning::Count(CountKind::Cores)
        } else if self.has(NODES) && !is_share {
            Meaning::Count(CountKind::Nodes)
        } else if self.has(SIZE) {
            Meaning::Size
        } else if is("n") {
            Meaning::Count(CountKind::N)
        } else if self.has(SERIES) {
            Meaning::Series
        } else if self.has(REPEAT) || self.has(INCIDENTAL) {
            Meaning::Incidental
        } else {
            Meaning::Unknown
        }
    }

    /// The seconds in the unit that the heading names. Beside a "max" column, a bare "min" is no unit.
    pub fn unit(&self, beside_maximum: bool) -> Option<f64> {
        let is_unit = |(position, word): &(usize, &String)| match word.as_str() {
            "m" | "h" => *position > 0 && (self.sets_apart(word) || self.has(TIME)),
            "min" => *position > 0 && (self.sets_apart(word) || !beside_maximum),
            "s" | "us" | "ns" => *position > 0,
            _ => true,
        };
        self.words.iter().enumerate().rev().filter(is_unit).find_map(|(_, word)| seconds_in(word))
    }

    /// Whether `word` is written as units are: in brackets, or after "/" or "in".
    fn sets_apart(&self, word: &str) -> bool {
        let lower = self.text.to_lowercase();
        ["(", "[", "（", "/", "/ ", " in "].iter().any(|mark| lower.contains(&format!("{mark}{word}")))
    }

    pub fn is_maximum(&self) -> bool {
        self.has("max maximum")
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// Lower-case words: `wallTime_ms2` gives `wall`, `time`, `ms`, `2`.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut before = ' ';
    for letter in text.chars() {
        if (before.is_lowercase() && letter.is_uppercase()) || before.is_numeric() != letter.is_numeric() {
            spaced.push(' ');
        }
        spaced.extend(if letter.is_alphanumeric() { letter } else { ' ' }.to_lowercase());
        before = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
