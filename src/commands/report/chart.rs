//! A line chart, as inline SVG.

use std::ops::RangeInclusive;

use maud::{Markup, html};

pub struct Axis {
    pub title: &'static str,
    pub range: RangeInclusive<f64>,
    pub step: f64,
}

pub struct Series {
    pub name: &'static str,
    /// Its class in the style sheet.
    pub class: &'static str,
    pub points: Vec<(f64, f64)>,
}

const LEFT: f64 = 56.0;
const RIGHT: f64 = 450.0;
const TOP: f64 = 34.0;
const BOTTOM: f64 = 250.0;

impl Axis {
    /// A percentage axis that covers `values`, with bounds at multiples of its step.
    pub fn fit_values(title: &'static str, values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = (values.clone().fold(99.0, f64::min), values.fold(1.0, f64::max));
        let step = [1.0, 2.0, 5.0, 10.0].into_iter().find(|step| (high - low) / step <= 5.0).unwrap_or(20.0);
        Self { title, step, range: (low / step).floor() * step..=(((high / step).floor() + 1.0) * step).min(100.0) }
    }

    fn iter_ticks(&self) -> impl Iterator<Item = f64> {
        (0..).map(|tick| self.range.start() + f64::from(tick) * self.step).take_while(|tick| self.range.contains(tick))
    }

    fn to_pixels(&self, value: f64, (from, to): (f64, f64)) -> f64 {
        (from + (to - from) * (value - self.range.start()) / (self.range.end() - self.range.start())).round()
    }
}

pub fn render_chart(x_axis: &Axis, y_axis: &Axis, series: &[Series]) -> Markup {
    let (x, y) = (|value| x_axis.to_pixels(value, (LEFT, RIGHT)), |value| y_axis.to_pixels(value, (BOTTOM, TOP)));
    html! {
        svg viewBox="0 0 470 296" role="img" aria-label={ (y_axis.title) " by " (x_axis.title) } {
            @for tick in y_axis.iter_ticks() {
                line.grid x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                text x=(LEFT - 8.0) y=(y(tick) + 4.0) text-anchor="end" { (tick) }
            }
            @for tick in x_axis.iter_ticks() {
                text x=(x(tick)) y=(BOTTOM + 18.0) text-anchor="middle" { (tick) }
            }
            text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 38.0) text-anchor="middle" { (x_axis.title) }
            text transform={ "translate(14 " ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } text-anchor="middle" { (y_axis.title) }
            @for (Series { name, class, points }, legend) in series.iter().zip([LEFT, LEFT + 170.0]) {
                g class=(class) {
                    line x1=(legend) x2=(legend + 20.0) y1="12" y2="12" {}
                    text x=(legend + 26.0) y="16" { (name) }
                    polyline points={ @for point in points { (x(point.0)) "," (y(point.1)) " " } } {}
                    @for point in points { circle cx=(x(point.0)) cy=(y(point.1)) r="3.5" {} }
                }
            }
        }
    }
}
