//! A network's training step as a graph: the loss is the mean negative log-likelihood of a batch's examples.

use candle_core::Result;
use rand_chacha::ChaCha8Rng;

use super::network::{Likelihood, Network};
use crate::dataset::Example;
use crate::nn::{AdamStep, Backend, Batch, Graph, Objective, Trainer};

pub struct TrainingGraph<'a> {
    graph: Graph,
    likelihood: Likelihood<'a>,
    objective: Objective,
}

impl<'a> TrainingGraph<'a> {
    pub fn new(network: &'a dyn Network) -> Self {
        let mut graph = Graph::for_training();
        let examples = graph.add_dimension();
        let likelihood = network.build_likelihood(&mut graph, examples);
        Self { objective: Objective::new(&mut graph, likelihood.log_likelihoods), graph, likelihood }
    }

    pub fn create_trainer(&self, backend: &Backend) -> Result<Box<dyn Trainer + '_>> {
        backend.create_trainer(&self.graph, self.objective)
    }

    /// Everything that one step reads.
    pub fn collate(&self, examples: &[Example], rng: &mut ChaCha8Rng, adam_step: AdamStep) -> Batch {
        let mut batch = Batch::default();
        (self.likelihood.collate)(&mut batch, examples, Some(rng));
        self.graph.draw_dropout_seeds(&mut batch, rng);
        self.objective.collate(&mut batch, std::iter::repeat(-1.0 / examples.len() as f32), adam_step);
        batch
    }
}
