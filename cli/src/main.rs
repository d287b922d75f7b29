//! The `peerlane` program.

mod apply;
mod bench;
mod check;
mod compile;
mod doctor;
mod fpga;
mod init;
mod machine;
mod manual;
mod outcome;
mod plan;
mod planned;
mod report;
mod run;
mod selftest;
mod status;
mod svg;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use peerlane::config::printable;

/// Moves frames between an FPGA and a GPU on an NXP QorIQ board.
#[derive(Parser)]
#[command(name = "peerlane", version)]
#[command(after_help = "\
The exit status is 0 if all is well, 1 for a finding or a failed run, and 2 for bad usage or input.
On a board, the configuration is /etc/peerlane.toml. RUST_LOG=debug says more.

Examples:
  peerlane selftest
  peerlane stream --frames 1000 --verify")]
struct Cli {
    /// Print one JSON object on stdout; all else goes to stderr
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Plan(plan::Args),
    Check(check::Args),
    Compile(compile::Args),
    Doctor(doctor::Args),
    Apply(apply::Args),
    Status(status::Args),
    Selftest(selftest::Args),
    Fpga(fpga::Args),
    Stream(run::stream::Args),
    Loop(run::looping::Args),
    Receive(run::receive::Args),
    Set(run::requests::Set),
    Reload(run::requests::Reload),
    Bench(bench::Args),
    Manual(manual::Args),
}

impl Command {
    /// The file that it is told to write.
    fn output(&self) -> Option<&Path> {
        match self {
            Self::Init(args) => args.out.as_deref(),
            Self::Compile(args) => args.out.as_deref(),
            Self::Stream(args) => args.shared.stdout(),
            Self::Loop(args) => args.shared.stdout(),
            Self::Receive(args) => Some(&args.output),
            Self::Fpga(args) => args.output(),
            Self::Bench(args) => args.svg.as_deref(),
            _ => None,
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("info"))
        .format(|out, it| writeln!(out, "[{:<5}] {}", it.level(), printable(it.args())))
        .init();
    let result = match &cli.command {
        Command::Init(args) => init::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Check(args) => check::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Status(args) => status::run(args),
        Command::Selftest(args) => selftest::run(args),
        Command::Fpga(args) => fpga::run(args),
        Command::Stream(args) => run::stream::run(args),
        Command::Loop(args) => run::looping::run(args),
        Command::Receive(args) => run::receive::run(args),
        Command::Set(args) => run::requests::set(args),
        Command::Reload(args) => run::requests::reload(args),
        Command::Bench(args) => bench::run(args),
        Command::Manual(args) => manual::run(args, Cli::command()),
    };
    match cli.command.output().is_some_and(peerlane::files::is_stdout) {
        true => outcome::finish(result, cli.json, io::stderr()),
        false => outcome::finish(result, cli.json, io::stdout()),
    }
}
