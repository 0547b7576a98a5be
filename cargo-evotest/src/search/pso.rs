//! Adaptive particle swarm optimization, after Varshney, Mehrotra and Saini.

use rand::RngExt;

use super::genome::{Genome, Position};
use super::restarts::Pursuit;
use super::searcher::{SearchResult, Searcher};
use crate::model::test_case::TestCase;
use crate::util::random::Random;

/// The pull of a particle's own best place, and of the swarm's.
const PULL: f64 = 2.0;

/// The inertia of the fittest particle. It rises to 1 for the least fit, which therefore explore more.
const LEAST_INERTIA: f64 = 0.5;

/// A velocity is at most this many times the distance to the swarm's best place, so that the swarm can settle.
const VELOCITY_CLAMP: f64 = 1.5;

#[derive(Clone)]
struct Best {
    fitness: f64,
    position: Position,
}

struct Particle {
    position: Position,
    velocity: Vec<f64>,
    best: Best,
}

impl Particle {
    fn at_rest(position: Position) -> Self {
        Self {
            velocity: vec![0.0; position.len()],
            best: Best {
                fitness: f64::MIN,
                position: position.clone(),
            },
            position,
        }
    }

    fn fly(
        &mut self,
        genome: &Genome<'_>,
        inertia: f64,
        swarm_best: &Position,
        random: &mut Random,
    ) {
        for (axis, gene) in genome.genes.iter().enumerate() {
            let here = self.position[axis];
            let cognitive = PULL * random.random::<f64>() * (self.best.position[axis] - here);
            let social = PULL * random.random::<f64>() * (swarm_best[axis] - here);
            let least_step = if gene.is_float() { 0.0 } else { 1.0 };
            let limit = (swarm_best[axis] - here).abs() * VELOCITY_CLAMP + least_step;
            let velocity = inertia * self.velocity[axis] + cognitive + social;
            self.velocity[axis] = velocity.clamp(-limit, limit);
            self.position[axis] = gene.clamp(here + self.velocity[axis]);
        }
    }
}

pub async fn pursue(searcher: &mut Searcher<'_, '_>, mut pursuit: Pursuit) -> SearchResult<()> {
    let state = searcher.state;
    let objective = &pursuit.objective.clone();
    let dominance = |trace: &_| state.problem.goals.dominance(objective, trace);
    while let Some((genome, positions)) = pursuit.next_population(searcher).await? {
        let mut swarm: Vec<Particle> = positions.into_iter().map(Particle::at_rest).collect();
        let mut best = swarm[0].best.clone();
        while pursuit.next_generation(state) {
            let cases: Vec<TestCase> = swarm.iter().map(|it| genome.at(&it.position)).collect();
            let scores = searcher.evaluate(&cases, 0.0, dominance).await?;
            for (particle, &fitness) in swarm.iter_mut().zip(&scores) {
                if fitness > particle.best.fitness {
                    particle.best = Best {
                        fitness,
                        position: particle.position.clone(),
                    };
                }
                if fitness > best.fitness {
                    best = particle.best.clone();
                    pursuit.stalled = 0;
                }
            }
            let greatest = scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            for (particle, fitness) in swarm.iter_mut().zip(scores) {
                let inertia = LEAST_INERTIA + (1.0 - LEAST_INERTIA) * (1.0 - fitness / greatest);
                particle.fly(&genome, inertia, &best.position, &mut searcher.random);
            }
        }
    }
    Ok(())
}
