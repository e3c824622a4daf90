use std::collections::HashMap;

use candle_core::{IndexOp, Result, Tensor};

use super::*;
use crate::dataset::END;
use crate::nn::Value;
use crate::nn::ops::oracle::{Fixture, assert_close, check, compute_output, create_random};

const WIDTH: usize = 7;

struct Case {
    sources: Vec<Vec<u32>>,
    targets: Vec<Vec<u32>>,
    actions: Actions,
}

impl Case {
    fn new(can_copy: bool) -> Self {
        // The last source is longer than a warp.
        let long = [[1, 2, 3, 4, 2].repeat(7), vec![END]].concat();
        Self {
            sources: vec![vec![1, 2, 3, END], vec![2, END], vec![3, 3, 1, 2, END], long],
            targets: vec![vec![1, 3, END], vec![4, 2, 2, END], vec![END], vec![1, 4, 2, 2, 3, END]],
            actions: Actions { symbol_count: 5, can_copy },
        }
    }

    fn get_shapes(&self) -> [(usize, usize); 3] {
        [(self.sources.concat().len(), WIDTH), (self.targets.concat().len(), WIDTH), (WIDTH + 1, self.actions.count())]
    }

    fn build(&self, fixture: &mut Fixture, min_alpha: f64) -> Value {
        let [(source_symbols, sources), (target_symbols, targets)] = [&self.sources, &self.targets].map(|sequences| {
            (
                fixture.add_list(&sequences.concat()),
                fixture.add_segments(&sequences.iter().map(Vec::len).collect::<Vec<_>>()),
            )
        });
        let lattice = Lattice { actions: self.actions, source_symbols, sources, min_alpha };
        let cells = LatticeCells::new(&mut fixture.graph, lattice, targets.ids);
        cells.collate(&mut fixture.batch);
        let inputs = [fixture.get_input(0), fixture.get_input(1), fixture.get_parameter(2)];
        cells.log_likelihood(&mut fixture.graph, inputs, target_symbols, targets)
    }

    /// Sums over every path from row `i` of the sources and row `j` of the targets, by recursion on its first action.
    fn sum_paths(
        &self,
        x: &[Tensor],
        (i, j): (usize, usize),
        cache: &mut HashMap<(usize, usize), Tensor>,
    ) -> Result<Tensor> {
        if let Some(sum) = cache.get(&(i, j)) {
            return Ok(sum.clone());
        }
        let (actions, current, next) = (self.actions, self.sources.concat()[i], self.targets.concat()[j]);
        let logits =
            (x[0].i(i..=i)? + x[1].i(j..=j)?)?.tanh()?.matmul(&x[2].i(..WIDTH)?)?.i(0)?.add(&x[2].i(WIDTH)?)?;
        let mut is_valid = vec![1.0; actions.count()];
        actions.mask_invalid(&mut is_valid, current == END, 0.0);
        let weights =
            (logits.exp()? * Tensor::from_iter(is_valid, logits.device())?)?.to_dtype(candle_core::DType::F64)?;
        let get = |action| weights.i(action)? / weights.sum_all()?;

        let mut sum = get(actions.insert(next))?;
        if next != END {
            sum = (sum * self.sum_paths(x, (i, j + 1), cache)?)?;
        }
        if current != END {
            sum = (sum + (get(actions.delete())? * self.sum_paths(x, (i + 1, j), cache)?)?)?;
        }
        if current != END && next != END {
            let copy = (get(actions.copy())? * f64::from(current == next))?;
            sum = (sum + ((get(actions.substitute(next))? + copy)? * self.sum_paths(x, (i + 1, j + 1), cache)?)?)?;
        }
        cache.insert((i, j), sum.clone());
        Ok(sum)
    }
}

#[test]
fn likelihood_is_the_sum_over_every_path() -> Result<()> {
    for case in [true, false].map(Case::new) {
        let compute_reference = |x: &[Tensor]| {
            let compute_row = |row: usize| {
                let start = (case.sources[..row].concat().len(), case.targets[..row].concat().len());
                case.sum_paths(x, start, &mut HashMap::new())?.log()?.to_dtype(x[0].dtype())?.reshape((1, 1))
            };
            Tensor::cat(&(0..case.sources.len()).map(compute_row).collect::<Result<Vec<_>>>()?, 0)
        };
        check(&case.get_shapes(), |fixture| case.build(fixture, 0.0), compute_reference)?;
    }
    Ok(())
}

#[test]
fn skipping_unlikely_cells_changes_little() -> Result<()> {
    let mut case = Case::new(true);
    case.sources.pop();
    case.targets.pop();
    let inputs = case.get_shapes().map(|shape| (create_random(shape, 1) * 4.0).unwrap());
    let [pruned, exact] =
        [1e-9, 0.0].map(|min_alpha| compute_output(&inputs, |fixture| case.build(fixture, min_alpha)));
    assert_close(&pruned?, &exact?, 1e-2);
    Ok(())
}
