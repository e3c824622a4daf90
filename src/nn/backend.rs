//! Dispatches between the CPU and a GPU. No other code in `nn` branches on the device.

use std::sync::Arc;

use candle_core::Result;

use super::cpu::{CpuEvaluator, CpuTrainer};
use super::executor::{Evaluator, Objective, Trainer};
use super::gpu::{Gpu, GpuEvaluator, GpuTrainer};
use super::graph::Graph;
use super::value::Value;

#[derive(Clone)]
pub enum Backend {
    Cpu,
    Gpu(Arc<Gpu>),
}

impl Backend {
    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Gpu(_))
    }

    pub fn create_evaluator(&self, graph: Graph, output: Value) -> Result<Box<dyn Evaluator>> {
        Ok(match self {
            Self::Cpu => Box::new(CpuEvaluator::new(graph, output)),
            Self::Gpu(gpu) => Box::new(GpuEvaluator::new(gpu, graph, output)?),
        })
    }

    pub fn create_trainer<'a>(&self, graph: &'a Graph, objective: Objective) -> Result<Box<dyn Trainer + 'a>> {
        Ok(match self {
            Self::Cpu => Box::new(CpuTrainer::new(graph, objective)),
            Self::Gpu(gpu) => Box::new(GpuTrainer::new(gpu, graph, objective)?),
        })
    }
}
