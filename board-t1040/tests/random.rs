//! Ten thousand seeded requests: each gives a sound plan, or a refusal with a way out.

mod common;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use board_t1040::check::check;
use board_t1040::plan::{Plan, Request, plan};
use board_t1040::tree::Tree;
use common::walk::walk;
use common::{Source, random, request};
use pcie::{BusAddr, Size};

#[test]
fn every_request_gives_a_sound_plan_or_names_its_limit() {
    let bases: Vec<_> = random::bases()
        .iter()
        .map(|source| (source.tree(), source.map()))
        .collect();
    let mut counts = BTreeMap::<String, u32>::new();
    for (base, asked) in random::requests(10_000) {
        let (base, map) = &bases[base];
        let assert_sound = |plan: &Plan, request: &Request| {
            let dtb = plan.tree(base).to_dtb();
            let findings = check(
                &Tree::parse(&dtb).unwrap().address_map().unwrap(),
                request.ram,
            );
            assert_eq!(
                (findings, plan.inconsistency()),
                (vec![], None),
                "{request:#?}"
            );
            let walked = catch_unwind(AssertUnwindSafe(|| walk(&dtb, plan, request)));
            assert!(walked.is_ok(), "{request:#?}\n{plan:#?}");
        };
        let outcomes = match plan(map, &asked) {
            Ok(plan) => {
                assert_sound(&plan, &asked);
                let laws: Vec<_> = plan.laws.iter().map(|law| law.origin).collect();
                vec![
                    "plan".into(),
                    format!("{laws:?}"),
                    format!("{:?}", plan.pool.path),
                    format!("cutoff {:?}", plan.cutoff.map(|it| it.0.0 >> 30)),
                ]
            }
            Err(refusal) => {
                assert!(
                    !refusal.is_bad_input() && !refusal.changes.is_empty(),
                    "{refusal}\n{asked:#?}"
                );
                let nearest = refusal.nearest.unwrap();
                assert_sound(&plan(map, &nearest).unwrap(), &nearest);
                vec![format!("{:?}", refusal.limit)]
            }
        };
        outcomes
            .into_iter()
            .for_each(|outcome| *counts.entry(outcome).or_default() += 1);
    }
    println!("{counts:#?}");
    assert!(counts["plan"] > 5_000);
    let kinds_of_plan = [
        "[Stock, Added]",
        "[Moved]",
        "[Moved, Added]",
        "DmaApi",
        "Physical",
        "OwnWindow",
        "cutoff Some(2)",
        "cutoff Some(3)",
    ];
    for outcome in kinds_of_plan.into_iter().chain([
        "LowBusSpace",
        "CpuSpace",
        "Laws",
        "Reach",
        "Ram",
        "InboundWindow",
    ]) {
        assert!(counts.contains_key(outcome), "no request came to {outcome}");
    }
}

#[test]
fn the_walk_notices_a_spoiled_plan() {
    let request = Request {
        ram: Size::gib(8),
        pool_bus_address: Some(BusAddr(0x40_0000_0000)),
        ..request()
    };
    let (base, map) = (Source::stock().tree(), Source::stock().map());
    let passes = |spoil: fn(&mut Plan)| {
        let mut plan = plan(&map, &request).unwrap();
        spoil(&mut plan);
        catch_unwind(AssertUnwindSafe(|| {
            walk(&plan.tree(&base).to_dtb(), &plan, &request)
        }))
        .is_ok()
    };
    assert!(passes(|_| {}));
    assert!(!passes(|plan| plan.laws.truncate(1)));
    assert!(!passes(|plan| plan.shadows.truncate(1)));
    assert!(!passes(|plan| plan.linux.inbound.truncate(1)));
    assert!(!passes(
        |plan| plan.pool.path = board_t1040::plan::PoolPath::Physical
    ));
    assert!(!passes(|plan| plan
        .places
        .last_mut()
        .unwrap()
        .bus
        .start
        .0 += 32 << 20));
}
