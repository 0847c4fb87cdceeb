//! A table of times.
#![no_main]

use ptrace_fuzz::{folder_of, seed, uses};

const TABLES: [&str; 8] = [
    "ranks,time\n1,1200.5\n2,630\n4,340\n8,200\n",
    "NP;Wall time [s];version\r\n1;1.200,5;=<hostile>\r\n2;630;=<hostile>\r\n1;900;b\r\n2;500;b\r\n",
    "# n ranks threads time\n10 1 1 8\n10 2 2 3\n10 4 2 2\n20 1 1 30\n20 2 2 9\n20 4 2 5\n",
    "| Cores | Speedup |\n|---|---|\n| 1 | 1x |\n| 2 | **1.9** |\n| 4 | 3.1 |\n",
    "Processes;1;2;4\nRuntime (ms);1200.5;630;400\n",
    "np\trun 1\trun 2\n1\t20m0.5s\t20:01\n2\t0-00:10:30\t11 min\nTotal\t1\t2\n",
    "Ranks & Time \\\\\n- & (ms) \\\\\n\\hline\n1 & 1e15 \\\\\n100000000 & 1e-9 \\\\\n",
    "1 8\n2 5\n3 4\n",
];

libfuzzer_sys::fuzz_target!(init: TABLES.iter().for_each(|table| seed(&[table])), |input: &[u8]| {
    uses::study(&folder_of(&["times.csv"], [input]).join("times.csv"), input.len().is_multiple_of(4)).ok();
});
