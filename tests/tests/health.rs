//! What `status` and systemd learn of a running stream or loop. syslogd records what systemd is told.

#![cfg(test)]

#[allow(dead_code)]
mod said;

use serde_json::Value;
use system_tests::Board;

use said::{MM, edited, number, with_design};

const SCRIPT: &str = r#"
syslogd -O /tmp/log
until [ -S /dev/log ]; do sleep 0.01; done
export NOTIFY_SOCKET=/dev/log WATCHDOG_USEC=400000
start() { "$@" >/dev/null & run=$!; until [ -e /run/peerlane/running ]; do sleep 0.01; done; }
end() { kill $run; wait $run; }
arm() { devmem 0xf08000004 32 $2; devmem 0xf08000008 32 $1; }
heard() { grep -c "$1" /tmp/log; }
look() {
    sleep $1; ready=$(heard READY=1); : >/tmp/log; sleep 0.5
    echo "{\"pid\": $run, \"ready\": $ready, \"fed\": $(heard WATCHDOG=1), \"status\": $(peerlane status --json)}"
}
stream="peerlane stream --frame-size 4K"

start $stream --config short.toml; look 0; peerlane status | grep Running
kill -STOP $run; look 1
kill -CONT $run; look 0.3
arm 7 2500000; look 1.3
look 1
kill -KILL $run; wait $run; look 0; rm /run/peerlane/running

start $stream --config paused.toml; look 1.3; end
mkfifo pipe; exec 5<>pipe
start $stream --config short.toml --output pipe 5>&-; look 2; exec 5>&-; wait $run

start peerlane loop --frame-size 256 --kernel /usr/share/peerlane/kernels/filter.hsaco; look 0
arm 6 0; look 1.2; wait $run
start env WATCHDOG_PID=1 $stream; look 0; end

sed -i 's/"1 MiB"/"256"/' /etc/peerlane.toml
start ./blur; sleep 0.11; kill -STOP $run; look 0; kill -CONT $run; wait $run
"#;

#[test]
fn status_follows_a_run_and_the_watchdog_is_fed_only_while_it_is_healthy() {
    let paused = edited(MM, "f010, value = 1", "f010, value = 0");
    let paused = edited(
        &paused,
        "[source]",
        "[source]\nstart_clears_counters = false",
    );
    let board = Board::new().model("panel=on").model("camera-fps=50");
    let board = with_design(board, "paused", &paused);
    let board = with_design(board, "short", &format!("slots = 2\n{MM}"));
    let run = board.example("blur").run(SCRIPT).exits(0);
    let looks = run.json();
    let seen = Vec::from_iter(looks.iter().map(|look| {
        let state = look["status"]["running"]["state"].as_str();
        (state, number(&look["fed"]) > 0)
    }));
    let [flowing, waiting] = ["flowing", "waiting"].map(|state| (Some(state), true));
    let [stalled, unresponsive] = ["stalled", "unresponsive"].map(|state| (Some(state), false));
    let expected = [
        ("a stream", flowing),
        ("stopped", unresponsive),
        ("continued", flowing),
        ("its sink pauses", stalled),
        ("and goes on", flowing),
        ("killed", (None, false)),
        ("a source that pauses", waiting),
        ("a pipe that nobody reads", stalled),
        ("a loop", flowing),
        ("its GPU hangs", stalled),
        ("another process's watchdog", (Some("flowing"), false)),
        ("a program of the user's", (Some("flowing"), false)),
    ];
    assert_eq!(seen.len(), expected.len());
    for (seen, (what, expected)) in seen.into_iter().zip(expected) {
        assert_eq!(seen, expected, "{what}");
    }

    let running = |n: usize| &looks[n]["status"]["running"];
    for (n, kind, frame_size) in [(0, "stream", 4096), (8, "loop", 256)] {
        assert_eq!(running(n)["pid"], looks[n]["pid"]);
        assert_eq!(running(n)["kind"], kind);
        assert_eq!(running(n)["route"], "direct-push");
        assert_eq!(running(n)["frame_size"], frame_size);
        // The camera makes one every 20 ms.
        let [frames, time] = ["frames", "milliseconds"].map(|key| number(&running(n)[key]));
        assert!(time >= 400 && frames.abs_diff(time / 20) <= 2, "{frames}");
        assert!(number(&looks[n]["ready"]) >= 1);
    }
    assert_eq!(running(11)["pid"], looks[11]["pid"]);
    assert_eq!(looks[11]["ready"], 0);
    assert!(number(&running(2)["lost"]) > 50);
    let findings = |n: usize| looks[n]["status"]["findings"].as_array().map(Vec::len);
    assert_eq!([0, 1, 3].map(findings), [0, 1, 1].map(Some));
    // An error is exit status 1.
    for unhealthy in [1, 3] {
        assert_eq!(
            looks[unhealthy]["status"]["findings"][0]["severity"],
            "error"
        );
    }
    assert_eq!(*running(5), Value::Null);
    assert!(run.stdout.contains("Running: a stream on direct-push in"));
}
