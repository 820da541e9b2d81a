//! Proxies that share a vault are killed at random moments, and nothing that a client saw is lost.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::audit::payloads;
use crate::support::{Client, Project};

const PROXIES: u8 = 4;
const KILLS_EACH: u32 = 50;
const CALLS: u32 = 6;

#[test]
fn two_hundred_kills_lose_no_placeholder_and_break_no_chain() {
    let project = &Project::new();
    let received: Vec<String> = std::thread::scope(|threads| {
        let lives = move |proxy| {
            let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[proxy; 32]);
            (0..KILLS_EACH)
                .flat_map(|round| live_and_die(project, proxy, round, &mut random))
                .collect::<Vec<_>>()
        };
        let proxies: Vec<_> =
            (0..PROXIES).map(|proxy| threads.spawn(move || lives(proxy))).collect();
        proxies.into_iter().flat_map(|proxy| proxy.join().unwrap()).collect()
    });

    // Each line of a result is a number, then the placeholder for that number's address.
    let (mut numbers, mut placeholders) = (BTreeMap::new(), BTreeMap::new());
    for message in &received {
        let message: Value = serde_json::from_str(message).unwrap();
        let text = message["result"]["content"][0]["text"].as_str().unwrap();
        for (number, placeholder) in text.lines().map(|line| line.split_once(" = ").unwrap()) {
            assert!(placeholder.starts_with("[EMAIL_"), "{text}");
            assert_eq!(numbers.entry(placeholder.to_owned()).or_insert(number.to_owned()), number);
            assert_eq!(
                placeholders.entry(number.to_owned()).or_insert(placeholder.to_owned()),
                placeholder
            );
        }
    }
    assert!(numbers.len() > 1000, "only {} values were seen", numbers.len());
    let all = numbers.keys().map(|placeholder| format!("{placeholder}\n")).collect::<String>();
    let addresses =
        numbers.values().map(|number| format!("{}\n", address(number))).collect::<String>();
    assert_eq!(project.succeeds(&["restore"], all), addresses);

    assert!(project.succeeds(&["audit", "verify"], "").starts_with("OK"));
    let recorded: HashSet<_> = payloads(project, "to_model").into_iter().collect();
    assert!(received.iter().all(|message| recorded.contains(message)));
}

/// Starts a proxy, sends it calls, and kills it. Returns the whole messages that came back.
fn live_and_die(project: &Project, proxy: u8, round: u32, random: &mut TestRng) -> Vec<String> {
    let mut below = |bound: u32| random.next_u32() % bound;
    let mut client = Client::start(&mut project.wrap_command(&[], "tests/servers/scripted.py"));
    for call in 0..CALLS {
        // The proxies draw from the same few hundred values at about the same time.
        let line = |number: u32| format!("{number} = {}\n", address(&number.to_string()));
        let text: String = (0..12).map(|_| line(round * 100 + below(200))).collect();
        let path = project.write(&format!("{proxy}-{round}-{call}"), text);
        client.request("tools/call", json!({"name": "read", "arguments": {"path": path}}));
    }
    // With no answer awaited, the kill falls while it opens or creates its files.
    for _ in 0..below(CALLS) {
        assert!(client.receive().is_some(), "{}", client.stderr());
    }
    std::thread::sleep(Duration::from_micros(u64::from(below(1 << 15) >> below(8))));
    client.process.kill().unwrap();
    client.leave();
    let is_whole = |line: &&String| serde_json::from_str::<Value>(line).is_ok();
    client.transcript.iter().filter(is_whole).cloned().collect()
}

fn address(number: &str) -> String {
    format!("person{number}@example.com")
}
