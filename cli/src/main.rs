//! The `peerlane` program.

mod outcome;
mod stream;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Moves frames between an FPGA and a GPU on an NXP QorIQ board.
#[derive(Parser)]
#[command(name = "peerlane", version)]
struct Cli {
    /// Print one JSON object on stdout; all else goes to stderr
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Stream(stream::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("info"))
        .format_target(false)
        .init();
    let result = match &cli.command {
        Command::Stream(args) => stream::run(args),
    };
    outcome::finish(result, cli.json)
}
