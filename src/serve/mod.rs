//! Predictions and top-N lists.

pub mod item_weights;
pub mod predict;
pub mod rank;
