//! The baseline: new test cases, made with no knowledge of the code's constants and no fitness.

use super::searcher::{SearchResult, Searcher};
use super::settings::POPULATION;

pub async fn run(searcher: &mut Searcher<'_, '_>) -> SearchResult<()> {
    loop {
        let count = searcher.state.batch_size().max(POPULATION);
        let cases = searcher.generate(count);
        searcher.explore(cases).await?;
    }
}
