//! The baseline: new programs, made with no knowledge of the code's constants and no fitness.

use super::POPULATION;
use super::searcher::{Searcher, Step};

pub async fn run(searcher: &mut Searcher<'_, '_>) -> Step<()> {
    loop {
        let count = searcher.state.batch_size().max(POPULATION);
        let programs = searcher.generate(count);
        searcher.explore(programs).await?;
    }
}
