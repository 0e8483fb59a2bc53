//! Recall against calls, a panel per set. Of a peer's curves, the best at each recall is drawn.

use std::fmt::Write;

use crate::task::Curve;

const METHODS: [(&str, &str); 3] =
    [("vindex", "#1f78b4"), ("hnsw_rs, best M", "#e66101"), ("paper's rule with re-ranking, best p", "#7b8794")];
const PANEL: (f64, f64) = (290.0, 210.0);
const CALLS: [f64; 6] = [10.0, 20.0, 50.0, 100.0, 200.0, 500.0];

pub fn svg(panels: &[(&str, [Vec<Curve>; 3])]) -> String {
    let x = |calls: f64| 45.0 + (calls / CALLS[0]).ln() / 50f64.ln() * 225.0;
    let y = |recall: f64| 165.0 - (recall - 0.8) / 0.2 * 135.0;
    let height = 30.0 + PANEL.1 * panels.len().div_ceil(3) as f64;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 870 {height}" font-family="sans-serif" font-size="11" text-anchor="middle"><rect width="870" height="{height}" fill="#fff"/>"##
    );
    let mut add = |element: String| _ = writeln!(svg, "{element}");
    for ((name, color), left) in METHODS.iter().zip([45, 140, 300]) {
        add(format!(
            r#"<text x="{left}" y="18" fill="{color}" font-size="13" font-weight="bold" text-anchor="start">{name}</text>"#
        ));
    }
    for (number, (name, methods)) in panels.iter().enumerate() {
        add(format!(
            r#"<g transform="translate({} {})">"#,
            (number % 3) as f64 * PANEL.0,
            30.0 + (number / 3) as f64 * PANEL.1
        ));
        add(format!(
            r#"<text x="157" y="20" font-size="13">{name}</text><text x="157" y="196">calls per query</text><text transform="translate(11 98) rotate(-90)">recall@10</text>"#
        ));
        for calls in CALLS {
            add(format!(
                r##"<path d="M{0:.0} 30V165" stroke="#dde2e7"/><text x="{0:.0}" y="180">{calls}</text>"##,
                x(calls)
            ));
        }
        for recall in [0.8, 0.85, 0.9, 0.95, 1.0] {
            add(format!(
                r##"<path d="M45 {0:.0}H270" stroke="#dde2e7"/><text x="29" y="{1:.0}">{recall:.2}</text>"##,
                y(recall),
                y(recall) + 4.0
            ));
        }
        for (curves, (_, color)) in methods.iter().zip(METHODS) {
            let best = |recall: f64| {
                Some((
                    curves.iter().filter_map(|curve| curve.at(recall)).map(|point| point.calls).reduce(f64::min)?,
                    recall,
                ))
            };
            let points =
                (160..=198).filter_map(|step| best(f64::from(step) / 200.0)).filter(|&(calls, _)| calls <= CALLS[5]);
            let points: Vec<_> = points.map(|(calls, recall)| format!("{:.1},{:.1}", x(calls), y(recall))).collect();
            add(format!(r#"<polyline points="{}" fill="none" stroke="{color}" stroke-width="2"/>"#, points.join(" ")));
        }
        add("</g>".into());
    }
    svg + "</svg>\n"
}
