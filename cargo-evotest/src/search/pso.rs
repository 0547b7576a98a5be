//! Adaptive particle swarm optimization, after Varshney, Mehrotra and Saini.

use rand::RngExt;

use super::STALL_LIMIT;
use super::lab::{Lane, Step};
use crate::goals::aim::Aim;
use crate::program::Program;

/// The pull of a particle's own best place, and of the swarm's.
const PULL: f64 = 2.0;

struct Particle {
    position: Vec<f64>,
    velocity: Vec<f64>,
    best: (f64, Vec<f64>),
}

pub async fn pursue(lane: &mut Lane<'_, '_>, aim: &Aim, mut generations: usize) -> Step<()> {
    let (goals, all) = (&lane.lab.problem.goals, generations);
    while generations > 0 && !lane.has_met(aim) {
        let Some((genome, positions)) = lane.swarm(aim, generations < all).await? else {
            break;
        };
        let particle = |position: Vec<f64>| Particle {
            velocity: vec![0.0; position.len()],
            best: (-1.0, position.clone()),
            position,
        };
        let mut swarm: Vec<Particle> = positions.into_iter().map(particle).collect();
        let (mut best, mut stalled) = (swarm[0].best.clone(), 0);
        while generations > 0 && stalled < STALL_LIMIT && !lane.has_met(aim) {
            (generations, stalled) = (generations - 1, stalled + 1);
            let programs: Vec<Program> = swarm
                .iter()
                .map(|particle| genome.at(&particle.position))
                .collect();
            let fitness = lane
                .measure(&programs, 0.0, |trace| goals.dominance(aim, trace))
                .await?;
            for (particle, &fitness) in swarm
                .iter_mut()
                .zip(&fitness)
                .filter(|(particle, fitness)| **fitness > particle.best.0)
            {
                particle.best = (fitness, particle.position.clone());
                if fitness > best.0 {
                    (best, stalled) = (particle.best.clone(), 0);
                }
            }
            let greatest = fitness.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            for (particle, fitness) in swarm.iter_mut().zip(fitness) {
                let inertia = 0.5 * (1.0 - fitness / greatest) + 0.5;
                for (axis, gene) in genome.genes.iter().enumerate() {
                    let (x, v) = (&mut particle.position[axis], &mut particle.velocity[axis]);
                    let pulls = [particle.best.1[axis], best.1[axis]]
                        .map(|to| PULL * lane.random.random::<f64>() * (to - *x));
                    // The clamp shrinks as the particle nears the best place, so that the swarm can settle.
                    let limit =
                        (best.1[axis] - *x).abs() * 1.5 + if gene.is_float() { 0.0 } else { 1.0 };
                    *v = (inertia * *v + pulls[0] + pulls[1]).clamp(-limit, limit);
                    *x = (*x + *v).clamp(gene.bounds.0, gene.bounds.1);
                }
            }
        }
    }
    Ok(())
}
