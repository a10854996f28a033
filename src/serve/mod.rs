//! Predictions and top-N lists.

pub mod item_weights;
pub mod nearby;
pub mod predict;
pub mod rank;
