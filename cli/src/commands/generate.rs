//! `ptrace-run --generate`: the man page and the shells' completions, made from the commands' definitions.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::console;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum What {
    Man,
    Bash,
    Zsh,
    Fish,
}

const CLOSING_SECTIONS: [(&str, &str); 3] = [
    (
        "EXIT STATUS",
        "A traced command keeps its own, and one that cannot be started gives 126 or 127. Otherwise it is 0 \
         for success, 1 if compare --threshold finds a slowdown or a run of a sweep fails, and 2 for bad input.",
    ),
    (
        "ENVIRONMENT",
        "XDG_CACHE_HOME moves ~/.cache/ptrace-run, which holds the tracer's library. PTRACE_RUN_SAMPLING=off \
         turns the sampling of hot functions off. NO_COLOR turns colors off.",
    ),
    (
        "SEE ALSO",
        "ptrace-view --help, and the manual, which starts at README.md in the source or in share/doc/ptrace-run.",
    ),
];

pub fn run(what: What, tool: Command) -> anyhow::Result<ExitCode> {
    let name = tool.get_name().to_owned();
    let text = match what {
        What::Man => {
            let mut page = Vec::new();
            man_page(tool, &mut page)?;
            String::from_utf8(page)?
        }
        // Under a name with a hyphen, clap_complete's script never finds a subcommand's options.
        What::Bash => {
            let stand_in = name.replace('-', "_");
            completions(Shell::Bash, &tool, &stand_in)?
                .replace(&format!(" {stand_in}\n"), &format!(" {name}\n"))
        }
        // What is no subcommand is a command to trace, and is completed as on its own.
        What::Zsh => {
            completions(Shell::Zsh, &tool, &name)?.replace("        esac\n", "(*) _normal ;;\n        esac\n")
        }
        What::Fish => completions(Shell::Fish, &tool, &name)?,
    };
    console::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// The command to trace is left out, or zsh would expect it before a subcommand.
fn completions(shell: Shell, tool: &Command, name: &str) -> anyhow::Result<String> {
    let mut outline = Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true)
        .args(tool.get_arguments().filter(|argument| !argument.is_positional()))
        .subcommands(tool.get_subcommands());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut outline, name, &mut script);
    Ok(String::from_utf8(script)?)
}

/// One page, with a section for each subcommand.
fn man_page(tool: Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut tool = tool.disable_help_subcommand(true);
    tool.build();
    let man = Man::new(tool.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    section("SYNOPSIS", &mut tool, page)?;
    for command in tool.get_subcommands_mut() {
        section(&format!("ptrace-run {}", command.get_name()), command, page)?;
    }
    for (title, text) in CLOSING_SECTIONS {
        page.write_all(Roff::new().control("SH", [title]).text([roman(text)]).to_roff().as_bytes())?;
    }
    Ok(())
}

fn section(title: &str, command: &mut Command, page: &mut Vec<u8>) -> io::Result<()> {
    let mut roff = Roff::new();
    roff.control("SH", [title]);
    roff.text([roman(command.get_about().map(ToString::to_string).unwrap_or_default())]);
    let usage = command.render_usage();
    for verbatim in [Some(&usage), command.get_before_help()].into_iter().flatten() {
        roff.control("PP", []).control("nf", []).text([roman(verbatim.to_string())]).control("fi", []);
    }
    let mut options = Vec::new();
    Man::new(command.clone()).render_options_section(&mut options)?;
    write!(page, "{}{}", roff.to_roff(), String::from_utf8_lossy(&options).replace(".SH ", ".SS "))
}
