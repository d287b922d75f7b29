//! The shape of a step's work-groups.

use itertools::Itertools;

use super::tables::StepTable;
use crate::compile::call::Grid;
use crate::compile::survey::Signature;
use crate::gcn::{LARGEST_GROUP, USUAL_GROUP};
use crate::launch::MOST_ITEMS;

/// A wave of the E9171 then reads one run of each row.
const USUAL_WIDTH: u32 = 64;

fn product(sizes: impl IntoIterator<Item = u32>) -> u32 {
    sizes.into_iter().fold(1, u32::saturating_mul)
}

/// Also gives the number of groups. An error comes with the key that is to blame.
pub fn of(step: &StepTable, kernel: &Signature) -> Result<(Grid, u32), (&'static str, String)> {
    let global = &step.global.0;
    if let Some(call) = kernel.beyond(global.len()) {
        return Err((
            "global",
            format!("{call}, and global = {global:?} lacks that dimension; add its size"),
        ));
    }
    let given = step.local.as_ref().map(|it| it.0.clone());
    let required = kernel.required_group.map(|it| {
        let last = it.iter().rposition(|&size| size > 1).unwrap_or(0);
        it[..global.len().max(last + 1)].to_vec()
    });
    let (key, name) = (
        if given.is_some() { "local" } else { "global" },
        &kernel.name,
    );
    let local = match (given, required) {
        (Some(given), Some(required)) if given != required => {
            return Err((
                key,
                format!("{name} requires work-groups of {required:?}, and local is {given:?}"),
            ));
        }
        (Some(local), _) | (_, Some(local)) => {
            let divides = |(global, local): (&u32, &u32)| global.is_multiple_of(*local);
            if local.len() != global.len() || !global.iter().zip(&local).all(divides) {
                return Err((
                    key,
                    format!("work-groups of {local:?} do not divide global = {global:?}"),
                ));
            }
            local
        }
        _ if kernel.sees_groups() => dividing(global),
        _ => covering(global),
    };
    let groups = product(
        global
            .iter()
            .zip(&local)
            .map(|(global, local)| global.div_ceil(*local)),
    );
    match product(local.iter().copied()) {
        size if size > LARGEST_GROUP => Err((
            key,
            format!(
                "a work-group has at most {LARGEST_GROUP} work-items, and {local:?} are {size}"
            ),
        )),
        size if size.saturating_mul(groups) > MOST_ITEMS => Err((
            "global",
            format!("a step has at most {MOST_ITEMS} work-items"),
        )),
        _ => Ok((
            Grid {
                global: Some(global.clone()),
                local,
            },
            groups,
        )),
    }
}

/// The largest group that divides the launch, and of those the widest.
fn dividing(global: &[u32]) -> Vec<u32> {
    let divisors = |&size: &u32| (1..=USUAL_GROUP).filter(move |&it| size.is_multiple_of(it));
    let shapes = global.iter().map(divisors).multi_cartesian_product();
    let sized = shapes.map(|it| (product(it.iter().copied()), it));
    sized
        .filter(|it| it.0 <= USUAL_GROUP)
        .max()
        .unwrap_or_default()
        .1
}

/// For a kernel that cannot tell, so that those at the edges may be short.
fn covering(global: &[u32]) -> Vec<u32> {
    let others = product(global[1..].iter().copied())
        .min(USUAL_GROUP)
        .next_power_of_two();
    let (mut left, mut most) = (USUAL_GROUP, (USUAL_GROUP / others).max(USUAL_WIDTH));
    let take = |size: &u32| {
        let taken = most.min(*size).next_power_of_two();
        left /= taken;
        most = left;
        taken
    };
    global.iter().map(take).collect()
}
