//! Significance tests for differences in accuracy.

use serde::Serialize;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};
use statrs::statistics::Statistics;

/// A paired comparison of a system with a baseline on the same gold rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BaselineComparison {
    /// The baseline's accuracy, as a percentage.
    pub accuracy: f64,
    /// The number of rows on which only the system is correct.
    pub gained: u64,
    /// The number of rows on which only the baseline is correct.
    pub lost: u64,
    /// The two-sided p-value of McNemar's exact test.
    #[serde(rename = "p")]
    pub p_value: f64,
    /// The number of gold rows without a baseline prediction. They count as incorrect.
    pub missing: usize,
}

impl BaselineComparison {
    /// Each mask is true for the gold rows whose prediction is correct.
    pub(super) fn new(system_mask: &[bool], baseline_mask: &[bool], missing_count: usize) -> Self {
        let outcomes = system_mask.iter().copied().zip(baseline_mask.iter().copied());
        let count_rows = |expected| outcomes.clone().filter(|&outcome| outcome == expected).count() as u64;
        let (gained, lost) = (count_rows((true, false)), count_rows((false, true)));
        let null_distribution = Binomial::new(0.5, gained + lost).expect("0.5 is a valid probability");
        Self {
            accuracy: 100.0 * (count_rows((true, true)) + lost) as f64 / baseline_mask.len() as f64,
            gained,
            lost,
            p_value: (2.0 * null_distribution.cdf(gained.min(lost))).min(1.0),
            missing: missing_count,
        }
    }
}

/// Returns the two-sided p-value of the one-sample t-test that the mean of `sample` is `null_mean`.
/// Returns `None` unless `sample` has at least two distinct values.
pub(crate) fn compute_t_test_p_value(sample: &[f64], null_mean: f64) -> Option<f64> {
    let standard_error = Some(sample.std_dev() / (sample.len() as f64).sqrt()).filter(|&error| error > 0.0)?;
    let null_distribution = StudentsT::new(0.0, 1.0, sample.len() as f64 - 1.0).ok()?;
    Some(2.0 * null_distribution.cdf(-(sample.mean() - null_mean).abs() / standard_error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mcnemar_p_value_matches_the_binomial_tail() {
        let system = [true, true, true, true, true, false, true, false];
        let comparison = BaselineComparison::new(&system, &[false, false, false, false, false, true, true, false], 0);
        assert_eq!((comparison.accuracy, comparison.gained, comparison.lost), (25.0, 5, 1));
        assert!((comparison.p_value - 2.0 * (1.0 + 6.0) / 64.0).abs() < 1e-9);
        assert_eq!(BaselineComparison::new(&system, &system, 0).p_value, 1.0);
    }

    #[test]
    fn t_test_matches_the_critical_value() {
        // With four degrees of freedom, the 5% critical value is 2.776. The standard error of this sample is √0.5.
        let p_value = compute_t_test_p_value(&[1.0, 2.0, 3.0, 4.0, 5.0], 3.0 + 2.776 * 0.5f64.sqrt()).unwrap();
        assert!((p_value - 0.05).abs() < 1e-3);
        assert_eq!([compute_t_test_p_value(&[1.0], 2.0), compute_t_test_p_value(&[1.0, 1.0], 2.0)], [None; 2]);
    }
}
