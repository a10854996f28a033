//! Predictions and top-N lists.

pub mod predict;
pub mod rank;
