//! Greedy decoding in which the device selects each token, so that the host waits only for finished targets.

use std::sync::Arc;

use candle_core::Result;

use super::driver::Gpu;
use super::plan::Plan;
use super::session::Session;
use crate::nn::batch::{Batch, List, StepLists};
use crate::nn::graph::Graph;
use crate::nn::launch::{Argument, Buffer, arguments, job};
use crate::nn::value::Value;

/// The words of `RecordHeader` in `greedy.cu`: progress, token count and log-probability.
const HEADER_LENGTH: usize = 3;

/// The final values of `Progress` in `greedy.cu`.
const FINISHED: u32 = 2;
const TRUNCATED: u32 = 3;
const FAILED: u32 = 4;

/// Determines the valid tokens of a decoder that moves a pointer along its source.
#[derive(Clone, Copy)]
pub struct PointerRules {
    /// For each hypothesis, its position in `source_symbols`.
    pub pointers: List,
    /// The concatenated sources, each terminated by `END`.
    pub source_symbols: List,
    /// Tokens below this id do not advance the pointer, and only they are valid at the end of the source.
    pub insertion_count: u32,
    /// The token that advances the pointer and writes nothing.
    pub deletion_token: u32,
    /// Tokens that, like `END`, are masked before the end of the source.
    pub masked_tokens: [u32; 2],
}

#[derive(Clone, Copy)]
pub struct RowLimits {
    pub max_tokens: usize,
    pub may_write_unknown: bool,
}

pub enum Outcome {
    /// The tokens before `END`, and the log-probability including `END`.
    Finished(Vec<u32>, f32),
    /// The first `max_tokens` tokens.
    Truncated(Vec<u32>),
    /// No valid token had a positive probability.
    Failed,
}

pub struct GreedyDecoder {
    session: Session<Buffer>,
    graph: Graph,
    selection: Selection,
}

/// The inputs of `select_greedy`.
struct Selection {
    probabilities: Value,
    step: StepLists,
    pointer_rules: Option<PointerRules>,
    limits: List,
    record_width: usize,
}

impl GreedyDecoder {
    /// `graph` computes `probabilities` for one step. Each row of `limits` has one hypothesis in every step.
    pub fn new(
        gpu: &Arc<Gpu>,
        (mut graph, batch): (Graph, &mut Batch),
        (step, probabilities): (StepLists, Value),
        pointer_rules: Option<PointerRules>,
        limits: &[RowLimits],
    ) -> Result<Self> {
        let record_width = HEADER_LENGTH + limits.iter().map(|row| row.max_tokens).max().unwrap_or(0);
        let limit_list = graph.add_wide_list(step.rows, 2);
        batch.set_list(limit_list, limits.iter().flat_map(|row| [row.max_tokens as u32, row.may_write_unknown.into()]));
        let device_lists = [step.tokens].into_iter().chain(pointer_rules.map(|rules| rules.pointers)).collect();
        let selection = Selection { probabilities, step, pointer_rules, limits: limit_list, record_width };
        Ok(Self { session: Session::new(gpu, &graph, device_lists)?, graph, selection })
    }

    /// Queues one step. After the first, the tokens and the pointers of `batch` are ignored.
    pub fn step(&mut self, batch: &Batch) -> Result<()> {
        self.session.run(&self.graph, batch, |plan| self.selection.plan(plan))
    }

    /// Waits for the queued steps. Returns `None` if any row needs more steps.
    pub fn read_outcomes(&mut self) -> Result<Option<Vec<Outcome>>> {
        let records: Vec<u32> = self.session.read(|_, records| records)?;
        let parse_record = |record: &[u32]| {
            let tokens = record[HEADER_LENGTH..].get(..record[1] as usize)?.to_vec();
            match record[0] {
                FINISHED => Some(Outcome::Finished(tokens, f32::from_bits(record[2]))),
                TRUNCATED => Some(Outcome::Truncated(tokens)),
                FAILED => Some(Outcome::Failed),
                _ => None,
            }
        };
        Ok(records.chunks_exact(self.selection.record_width).map(parse_record).collect())
    }
}

impl Selection {
    /// Returns the records.
    fn plan(&self, plan: &mut Plan) -> Buffer {
        let (planner, step) = (&mut plan.planner, self.step);
        let records = planner.allocate_rows(step.rows, self.record_width);
        let pointer_arguments = match self.pointer_rules {
            Some(PointerRules { pointers, source_symbols, insertion_count, deletion_token, masked_tokens }) => {
                arguments![
                    planner.get_list(source_symbols),
                    insertion_count,
                    deletion_token,
                    masked_tokens[0],
                    masked_tokens[1],
                    planner.get_list(pointers).as_output()
                ]
            }
            None => arguments![Argument::Null, 0u32, 0u32, 0u32, 0u32, Argument::Null],
        };
        job!(
            planner,
            select_greedy,
            planner.count_row_blocks(step.rows),
            planner.get_count(step.rows),
            self.probabilities.width,
            planner.get_value(self.probabilities),
            planner.get_list(step.parents),
            planner.get_list(self.limits),
            self.record_width,
            pointer_arguments,
            planner.get_list(step.tokens).as_output(),
            records.as_output()
        );
        records
    }
}
