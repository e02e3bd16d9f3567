use super::*;
use crate::model::report::testing::{name, raw, valid};

fn selected(selector: &str) -> Vec<String> {
    let selector: Selector = selector.parse().unwrap();
    let report = valid(raw(&[
        ("cpu=0 mode=idle", "counter cpu 1"),
        ("cpu=10 mode=user", "counter cpu 1"),
        (r#"path=é."\"#, "counter cpu_guest 1; histogram wait 1 1"),
    ]));
    let layout = &report.layout;
    let samples = (0..report.values.len()).filter(|&sample| {
        selector.selects_family(layout.family_of(sample))
            && selector.selects_labels(layout.labels_of(sample))
    });
    let mut names: Vec<_> = samples.map(|sample| name(&report, sample)).collect();
    names.sort();
    names
}

#[test]
fn matchers_mean_what_they_do_to_prometheus() {
    let idle = r#"cpu{cpu="0",mode="idle"}"#;
    let user = r#"cpu{cpu="10",mode="user"}"#;
    let guest = r#"cpu_guest{path="é.\"\\"}"#;
    let wait = r#"wait{path="é.\"\\"}"#;
    for (selector, expected) in [
        ("cpu", &[idle, user][..]),
        (" cpu { cpu = '0' , mode=`idle`, } ", &[idle]),
        ("CPU{}", &[]),
        (r#"cpu{mode!="idle"}"#, &[user]),
        (r#"{cpu=~"0"}"#, &[idle]),
        (r#"{cpu=~"1|0"}"#, &[idle]),
        (r#"{cpu=~"\d\\d"}"#, &[user]),
        (r#"{cpu!~"0",cpu!=""}"#, &[user]),
        (r#"{__name__=~"cpu.*",mode=""}"#, &[guest]),
        (r#"{path=~".\...",__name__!="cpu_guest"}"#, &[wait]),
        (guest, &[guest]),
        (r#"wait_count{path=`é."\`}"#, &[wait]),
    ] {
        assert_eq!(selected(selector), expected, "{selector}");
    }
}

#[test]
fn a_mistake_is_named() {
    for (selector, error) in [
        ("", "names no metric"),
        ("{}", "names no metric"),
        ("cpu{", "a label's name or `}` at its end"),
        ("cpu{mode}", "`=`, `!=`, `=~` or `!~` at `}`"),
        ("cpu{mode=idle}", "a value in quotes at `idle}`"),
        ("cpu{a='1' b='2'}", "`,` or `}` at `b='2'}`"),
        ("cpu{a='1\\'}", "lacks its closing '"),
        ("cpu{a=~'('}", "regular expression for `a`"),
        ("cpu{a=~'(.{99}){99}'}", "size limit"),
        ("rate(cpu[1m])", "`(cpu[1m])` cannot follow"),
        ("cpu_*", "`*` cannot follow"),
    ] {
        let found = selector.parse::<Selector>().err().unwrap();
        assert!(found.contains(error), "{selector}: {found}");
    }
}

#[test]
fn words_with_braces_are_no_selector() {
    for words in ["cpu", "mode=idle", "{id}", "/users/{id}", "http route=\"/{id}\""] {
        assert!(!Selector::is_meant_by(words), "{words}");
    }
    for selector in ["cpu{", " cpu {}", "{a=", "{a!='b'}", "{a!~'b'}"] {
        assert!(Selector::is_meant_by(selector), "{selector}");
    }
}

#[test]
fn no_text_panics_the_parser() {
    let pieces =
        ["a", "é", "{", "}", "=", "~", "!", "\"", "'", "`", "\\", ",", " ", "1", "a=\"b\""];
    let mut random = fastrand::Rng::with_seed(1);
    let mut text =
        || String::from_iter((0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()));
    let parsed = (0..20_000).filter(|_| format!("a{{{}", text()).parse::<Selector>().is_ok());
    assert!(parsed.count() > 0);
}
