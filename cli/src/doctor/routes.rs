//! The verdicts, for people and as JSON.

use bring_up::doctor::{Routes, Traced};
use pcie::p2pdma::MapType;
use pcie::{Access, Topology};
use serde_json::{Value, json};

fn megabytes(rate: Option<u64>) -> Option<u64> {
    rate.map(|bytes| (bytes + 500_000) / 1_000_000)
}

fn line(traced: &Traced) -> String {
    let verb = match traced.access {
        Access::Write => "writes to",
        Access::Read => "reads from",
    };
    let (from, to, route) = (traced.requester, traced.target, &traced.route);
    let at = route.at().map(|at| format!(" at {at}")).unwrap_or_default();
    format!("{from} {verb} {to}: {}{at}\n", route.verdict())
}

pub fn text(topology: &Topology, routes: &Routes) -> String {
    let mut text = line(&routes.write);
    text += &format!("    why: {}\n", routes.write.route.why());
    let aimed_at = topology
        .get(routes.pair.to)
        .ok()
        .and_then(|target| Some(target.name_of(target.bar_or_main(routes.pair.bar)?)));
    text.extend(aimed_at.map(|bar| format!("    traced to: {bar}\n")));
    text.extend(routes.others.iter().map(line));

    let rate = |rate| megabytes(rate).map_or("unknown".into(), |rate| format!("{rate} MB/s"));
    text += "\nCeiling, computed from links and payload sizes: ";
    if routes.write.route.turn.is_some() {
        text += &format!("direct {}, ", rate(routes.direct_ceiling));
    }
    text += &format!("through RAM {}\n", rate(routes.bounce_ceiling));

    let linux = &routes.linux;
    let map = match linux.map {
        MapType::BusAddr => "BUS_ADDR (allowed)",
        MapType::ThruHostBridge => "THRU_HOST_BRIDGE (allowed)",
        MapType::NotSupported => "NOT_SUPPORTED",
        MapType::Unknown => "unknown",
    };
    let distance = linux.distance.map(|hops| format!(", distance {hops}"));
    text + &format!(
        "Linux 6.12's own P2PDMA check, where it is built in: {map}{}\n    why: {}\n",
        distance.unwrap_or_default(),
        linux.why
    )
}

fn object(traced: &Traced) -> Value {
    json!({
        "from": traced.requester,
        "to": traced.target,
        "access": if traced.access == Access::Write { "write" } else { "read" },
        "route": traced.route.verdict(),
        "at": traced.route.at(),
        "why": traced.route.why(),
    })
}

pub fn json(routes: &Routes) -> Value {
    let mut all = object(&routes.write);
    all["path"] = json!(routes.write.route.path);
    all["others"] = routes.others.iter().map(object).collect();
    all["ceiling_mb_s"] = json!({
        "direct": megabytes(routes.direct_ceiling),
        "bounce": megabytes(routes.bounce_ceiling),
    });
    all["kernel"] = json!(routes.linux);
    all
}
