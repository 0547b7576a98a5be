//! Each figure of the page equals its list, and `report.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn counts(tally: &Value) -> (u64, u64) {
    let count = |name: &str| tally[name].as_u64().unwrap();
    (count("covered"), count("total"))
}

fn fraction(tally: &Value) -> String {
    let (covered, total) = counts(tally);
    format!("{covered}/{total}")
}

pub fn assert_agree(seen: &Value, report: &Value) {
    let rows = items(&seen["functions"]);
    let functions = items(&report["functions"]);
    assert_eq!(
        rows.len() + items(&seen["uncounted"]).len(),
        functions.len()
    );

    let mut sums: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for row in rows {
        let function = functions
            .iter()
            .find(|it| it["name"] == row["name"])
            .unwrap();
        for (criterion, tally) in function["goals"].as_object().unwrap() {
            assert_tally(row, criterion, tally);
            let (covered, total) = counts(tally);
            let sum = sums.entry(criterion).or_default();
            *sum = (sum.0 + covered, sum.1 + total);
        }
        assert_paths(row, function);
    }
    for (criterion, (covered, total)) in sums {
        let percent = match (1000 * covered).checked_div(total) {
            Some(permille) => format!("{:.1}%", permille as f64 / 10.0),
            None => "–".to_owned(),
        };
        let card = json!([percent, format!("{covered}/{total}")]);
        assert_eq!(seen["cards"][criterion], card, "{criterion}");
    }
    assert_diagrams(seen, report);
}

fn assert_tally(row: &Value, criterion: &str, tally: &Value) {
    let shown = ["row", "tabs", "lists"].map(|place| &row[place][criterion]);
    let expected = match counts(tally) {
        (_, 0) => json!(["–", null, null]),
        _ => json!(vec![fraction(tally); 3]),
    };
    assert_eq!(json!(shown), expected, "{criterion} of {}", row["name"]);
}

fn assert_paths(row: &Value, function: &Value) {
    let labels = items(&row["paths"]);
    let distinct: BTreeSet<String> = labels.iter().map(Value::to_string).collect();
    assert_eq!(distinct.len(), labels.len(), "{labels:?}");
    if function["status"] == "tested" {
        let paths = items(&function["paths"]);
        let covered = paths.iter().filter(|it| it["covered"] == true).count();
        let listed = format!("{covered}/{}", paths.len());
        assert_eq!(listed, fraction(&function["goals"]["path"]), "{function}");
    }
}

fn assert_diagrams(seen: &Value, report: &Value) {
    let diagrams = items(&report["diagrams"]);
    assert_eq!(items(&seen["diagrams"]).len(), diagrams.len());
    for (shown, diagram) in items(&seen["diagrams"]).iter().zip(diagrams) {
        let goals = &diagram["goals"];
        let rows = goals.get("transitions").unwrap_or(&goals["rows"]);
        assert_eq!(shown["rows"], fraction(rows));
        assert_eq!(shown["ignored"], json!(goals.get("ignored").map(fraction)));
    }
}
