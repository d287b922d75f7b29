//! What an instruction does, by its name.

use super::names::{FLOAT_TESTS, Family, INTEGER_TESTS};
use super::operation::{Operation, relations};
use super::{half, scalar, vector};

#[derive(Clone, Copy)]
pub enum Action {
    Compute(Operation),
    /// With a mask of the relations that pass.
    Compare(Operation, u64),
    /// A move whose source or result is M0 registers further on.
    Indexed {
        operation: Operation,
        source: bool,
    },
    /// Keeps EXEC in the result, and changes it.
    SaveExec(Operation),
    ReadLane,
    WriteLane,
    GetPc,
    /// Also keeps the old one, if there is a result.
    SetPc,
    Branch(Condition),
    Wait,
    Barrier,
    End,
    Nothing,
    InvalidateVectorCache,
    Memory(Access),
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Always,
    Scc(bool),
    AnyVcc(bool),
    AnyExec(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Scalar,
    Flat,
    Local,
    Scratch,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub transfer: Transfer,
    /// Of one element.
    pub bytes: usize,
    /// For two elements of local memory, what their offsets count.
    pub pair_stride: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Load { signed: bool },
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    Increment,
    Decrement,
    Least { signed: bool },
    Most { signed: bool },
    And,
    Or,
    Xor,
}

impl Atomic {
    /// What replaces `old`, in its low `bytes`.
    pub fn apply(self, bytes: usize, old: u64, value: u64, expected: u64) -> u64 {
        let order = |signed| move |it: &u64| it ^ u64::from(signed) << (8 * bytes - 1);
        match self {
            Self::Swap => value,
            Self::CompareSwap if old == expected => value,
            Self::CompareSwap => old,
            Self::Add => old.wrapping_add(value),
            Self::Subtract => old.wrapping_sub(value),
            Self::Increment if old >= value => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > value => value,
            Self::Decrement => old - 1,
            Self::Least { signed } => std::cmp::min_by_key(old, value, order(signed)),
            Self::Most { signed } => std::cmp::max_by_key(old, value, order(signed)),
            Self::And => old & value,
            Self::Or => old | value,
            Self::Xor => old ^ value,
        }
    }
}

/// `None` if the model cannot run it.
pub fn of(family: Family, name: &str) -> Option<Action> {
    let arithmetic = |name: &str| {
        scalar::operation(name)
            .or_else(|| vector::integer(name))
            .or_else(|| vector::float(name))
            .or_else(|| half::operation(name))
    };
    Some(match name {
        "s_nop" | "s_sleep" | "s_setprio" => Action::Nothing,
        "s_endpgm" => Action::End,
        "s_barrier" => Action::Barrier,
        "s_waitcnt" => Action::Wait,
        "s_branch" => Action::Branch(Condition::Always),
        "s_cbranch_scc0" | "s_cbranch_scc1" => Action::Branch(Condition::Scc(name.ends_with('1'))),
        "s_cbranch_vccz" | "s_cbranch_vccnz" => {
            Action::Branch(Condition::AnyVcc(name.ends_with("nz")))
        }
        "s_cbranch_execz" | "s_cbranch_execnz" => {
            Action::Branch(Condition::AnyExec(name.ends_with("nz")))
        }
        "s_getpc_b64" => Action::GetPc,
        "s_setpc_b64" | "s_swappc_b64" => Action::SetPc,
        "v_readlane_b32" | "v_readfirstlane_b32" => Action::ReadLane,
        "v_writelane_b32" => Action::WriteLane,
        "buffer_wbinvl1" | "buffer_wbinvl1_vol" => Action::InvalidateVectorCache,
        _ if name.contains("saveexec") => {
            Action::SaveExec(arithmetic(&name.replace("_saveexec", ""))?)
        }
        _ if name.contains("movrel") => Action::Indexed {
            operation: arithmetic(name)?,
            source: name.contains("movrels"),
        },
        _ if matches!(
            family,
            Family::Smem | Family::Flat | Family::Ds | Family::Mubuf
        ) =>
        {
            Action::Memory(access(name)?)
        }
        _ => arithmetic(name)
            .map(Action::Compute)
            .or_else(|| comparison(name))?,
    })
}

fn comparison(name: &str) -> Option<Action> {
    let [_, "cmp" | "cmpk", test, kind] = name.split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let position = |tests: &[&str]| tests.iter().position(|&known| known == test);
    let mask = position(&FLOAT_TESTS).or(position(&INTEGER_TESTS))?;
    Some(Action::Compare(relations(kind)?, mask as u64))
}

fn access(name: &str) -> Option<Access> {
    let name = name.replace("_rtn", "").replace("_atomic", "");
    let mut parts = name.split('_');
    let (prefix, verb, kind) = (
        parts.next()?,
        parts.next()?,
        parts.next().unwrap_or("dword"),
    );
    let space = match prefix {
        "s" if verb == "load" => Space::Scalar,
        "flat" => Space::Flat,
        "ds" => Space::Local,
        "buffer" if matches!(verb, "load" | "store") => Space::Scratch,
        _ => return None,
    };
    let bytes = match kind {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
        "dword" | "b32" | "u32" | "i32" => 4,
        "b64" | "u64" | "i64" | "x2" => 8,
        "b96" => 12,
        "b128" => 16,
        _ => 4 * kind.strip_prefix("dwordx")?.parse::<usize>().ok()?,
    };
    let signed = matches!(kind, "sbyte" | "sshort" | "i8" | "i16" | "i32" | "i64")
        || matches!(verb, "smin" | "smax");
    let transfer = match verb {
        "load" | "read" | "read2" | "read2st64" => Transfer::Load { signed },
        "store" | "write" | "write2" | "write2st64" => Transfer::Store,
        _ => Transfer::Atomic(match verb {
            "swap" | "wrxchg" => Atomic::Swap,
            "cmpswap" | "cmpst" => Atomic::CompareSwap,
            "add" => Atomic::Add,
            "sub" => Atomic::Subtract,
            "inc" => Atomic::Increment,
            "dec" => Atomic::Decrement,
            "min" | "smin" | "umin" => Atomic::Least { signed },
            "max" | "smax" | "umax" => Atomic::Most { signed },
            "and" => Atomic::And,
            "or" => Atomic::Or,
            "xor" => Atomic::Xor,
            _ => return None,
        }),
    };
    let stride = if verb.ends_with("st64") {
        64 * bytes
    } else {
        bytes
    };
    let pair_stride = verb.contains('2').then_some(stride as u32);
    Some(Access {
        space,
        transfer,
        bytes,
        pair_stride,
    })
}
