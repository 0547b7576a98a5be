//! The baseline: new programs, made with no knowledge of the code's constants and no fitness.

use super::POPULATION;
use super::lab::{Lane, Step};

pub async fn run(lane: &mut Lane<'_, '_>) -> Step<()> {
    loop {
        let programs = lane.fresh(lane.batch_size().max(POPULATION));
        lane.explore(programs).await?;
    }
}
