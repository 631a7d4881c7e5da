//! Draws a walking figure, from any side, far parts first.

use std::f32::consts::TAU;

use super::canvas::{Canvas, Colour, Column, Point, mix, scale};
use super::wardrobe::{Bag, Legs, Look, Pattern};

const SHOULDERS: f32 = 0.165;
const HIPS: f32 = 0.52;

/// How a figure stands at one moment. Both are in radians.
#[derive(Debug, Clone, Copy)]
pub struct Pose {
    /// 0 faces the camera, and a quarter turn walks to the right.
    pub heading: f32,
    /// The place in the cycle of two steps.
    pub stride: f32,
}

struct Figure<'a> {
    look: &'a Look,
    pose: Pose,
    /// 1 from the front, 0 from the side and -1 from behind.
    facing: f32,
    /// 1 when walking to the right, and -1 to the left.
    ahead: f32,
}

pub fn draw(canvas: &mut Canvas, look: &Look, pose: Pose) {
    let (ahead, facing) = pose.heading.sin_cos();
    let figure = Figure {
        look,
        pose,
        facing,
        ahead,
    };
    let near = -ahead.signum();
    let from_behind = facing < -0.1;
    figure.arm(canvas, -near, 0.86);
    if !from_behind {
        figure.backpack(canvas);
        figure.long_hair(canvas);
    }
    figure.leg(canvas, -near, 0.88);
    figure.leg(canvas, near, 1.0);
    figure.trunk(canvas);
    if from_behind {
        figure.backpack(canvas);
        figure.long_hair(canvas);
    }
    figure.head(canvas);
    figure.arm(canvas, near, 0.96);
}

impl Figure<'_> {
    /// The point this far to the figure's side and in front of it.
    fn at(&self, aside: f32, forward: f32, y: f32) -> Point {
        let x = aside * self.look.build * self.facing + forward * self.ahead;
        [x, y]
    }

    /// The visible half-width of something this wide and deep.
    fn girth(&self, wide: f32, deep: f32) -> f32 {
        (wide * self.facing).hypot(deep * self.ahead) * self.look.build
    }

    fn leg(&self, canvas: &mut Canvas, side: f32, shade: f32) {
        let look = self.look;
        let (swing, lift) = self.pose.stride.sin_cos();
        let (swing, lift) = (swing * side, (lift * side).max(0.0));
        let hip = self.at(side * 0.046, 0.0, HIPS);
        let knee = self.at(side * 0.046, 0.075 * swing + 0.035 * lift, 0.73);
        let ankle = self.at(side * 0.04, 0.14 * swing - 0.04 * lift, 0.94 - 0.035 * lift);
        let covered_to = match look.legs {
            Legs::Trousers => 1.0,
            Legs::Shorts => 0.7,
            Legs::Skirt => 0.0,
        };
        let cloth = |across: f32, y: f32| match y < covered_to {
            true => scale(look.bottom, shade * self.creases(across, y)),
            false => scale(look.skin, shade),
        };
        let full = look.build * if covered_to < 1.0 { 0.86 } else { 1.0 };
        let [thigh, calf, cuff] = [0.052, 0.039, 0.028].map(|half| half * full);
        canvas.paint(Column::limb(knee, ankle, [calf, cuff]), cloth);
        canvas.paint(Column::limb(hip, knee, [thigh, calf]), cloth);
        let foot = [ankle[0] + 0.022 * self.ahead, ankle[1] + 0.036];
        let shoe = Column::block(foot, [self.girth(0.031, 0.056), 0.021], 0.02);
        canvas.fill(shoe, scale(look.shoes, shade));
    }

    fn trunk(&self, canvas: &mut Canvas) {
        let look = self.look;
        let (chest, waist) = (self.girth(0.116, 0.078), self.girth(0.098, 0.072));
        let upright = |top: f32, bottom: f32, half_widths, corner| Column {
            top: [0.0, top],
            bottom: [0.0, bottom],
            half_widths,
            corner,
        };
        let lower = match look.legs {
            Legs::Skirt => upright(0.45, 0.72, [waist * 0.95, waist + 0.045], 0.012),
            _ => upright(0.45, 0.57, [waist * 0.96, waist], 0.03),
        };
        canvas.paint(lower, |across, y| {
            scale(look.bottom, self.creases(across, y))
        });
        let neck = Column::block([0.0, 0.15], [0.025, 0.03], 0.01);
        canvas.fill(neck, scale(look.skin, 0.88));
        let hem = waist + (look.hem - 0.48) * 0.14;
        let cloth = |across: f32, y: f32| self.top_cloth(across, y, true);
        canvas.paint(upright(0.36, look.hem, [waist, hem], 0.012), cloth);
        canvas.paint(upright(SHOULDERS, 0.44, [chest, waist], 0.045), cloth);
        match look.bag {
            Some((Bag::Backpack, colour)) if self.facing > 0.3 => {
                for side in [-1.0, 1.0] {
                    let [from, to] = [(0.066, 0.18), (0.078, 0.33)]
                        .map(|(aside, y)| self.at(side * aside, 0.02, y));
                    canvas.fill(Column::limb(from, to, [0.011; 2]), colour);
                }
            }
            Some((Bag::Shoulder, colour)) => {
                let (from, to) = (self.at(-0.06, 0.0, 0.18), self.at(0.1, 0.0, 0.46));
                canvas.fill(Column::limb(from, to, [0.009; 2]), scale(colour, 0.8));
            }
            _ => {}
        }
    }

    fn top_cloth(&self, across: f32, y: f32, on_trunk: bool) -> Colour {
        let look = self.look;
        let from_front = (across - 0.85 * self.ahead).abs() / self.facing.max(1e-3);
        let wave = |at: f32| (0.5 + 1.5 * (at * TAU / look.pitch).sin()).clamp(0.0, 1.0);
        let trim = match look.pattern {
            Pattern::Plain => 0.0,
            Pattern::Stripes => wave(y),
            Pattern::Checks => 0.45 * (wave(y) + wave(across * if on_trunk { 0.1 } else { 0.03 })),
            Pattern::Band => f32::from((0.28..0.34).contains(&y)),
            Pattern::Yoke => f32::from(y < 0.265),
            Pattern::Print => f32::from(on_trunk && from_front < 0.5 && (0.24..0.35).contains(&y)),
            Pattern::Open => f32::from(on_trunk && from_front < 0.3),
        };
        scale(mix(look.top, look.trim, trim), self.creases(across, y))
    }

    /// Light and shade in cloth, which move with each step.
    fn creases(&self, across: f32, y: f32) -> f32 {
        let ripple = (y * 13.0 + across * 0.7 + self.pose.stride * 0.3).rem_euclid(1.0);
        0.96 + 0.16 * (ripple - 0.5).abs()
    }

    fn arm(&self, canvas: &mut Canvas, side: f32, shade: f32) {
        let look = self.look;
        let swing = -side * self.pose.stride.sin();
        let shoulder = self.at(side * 0.108, 0.0, SHOULDERS + 0.042);
        let elbow = self.at(side * 0.134, 0.04 * swing - 0.01, 0.355);
        let wrist = self.at(side * 0.134, 0.09 * swing + 0.025, 0.485);
        match look.bag.filter(|_| side > 0.0) {
            Some((Bag::Case, colour)) => {
                let size = [self.girth(0.03, 0.085), 0.062];
                canvas.fill(Column::block([wrist[0], 0.595], size, 0.012), colour);
            }
            Some((Bag::Shoulder, colour)) => {
                let (hip, half) = (self.at(0.115, -0.02, 0.51), self.girth(0.045, 0.066));
                canvas.fill(Column::block(hip, [half, 0.055], 0.02), colour);
            }
            _ => {}
        }
        let cuff = if look.long_sleeves { 0.485 } else { 0.3 };
        let cloth = |across: f32, y: f32| match y < cuff {
            true => scale(self.top_cloth(across, y, false), shade),
            false => scale(look.skin, shade),
        };
        let hand = [wrist[0], wrist[1] + 0.025];
        canvas.paint(Column::limb(elbow, hand, [0.026, 0.02]), cloth);
        canvas.paint(Column::limb(shoulder, elbow, [0.033, 0.027]), cloth);
    }

    fn backpack(&self, canvas: &mut Canvas) {
        if let Some((Bag::Backpack, colour)) = self.look.bag {
            let size = [self.girth(0.078, 0.05), 0.118];
            let pack = Column::block(self.at(0.0, -0.105, 0.32), size, 0.04);
            canvas.paint(pack, |across, y| {
                let pocket = across.abs() < 0.65 && (0.33..0.41).contains(&y);
                scale(colour, if pocket { 0.78 } else { 1.0 })
            });
        }
    }

    fn long_hair(&self, canvas: &mut Canvas) {
        if self.look.hair_length > 0.12 {
            let hair = Column {
                top: self.at(0.0, -0.012, 0.02),
                bottom: self.at(0.0, -0.04, self.look.hair_length),
                half_widths: [self.girth(0.058, 0.05), self.girth(0.062, 0.034)],
                corner: 0.035,
            };
            canvas.fill(hair, self.look.hair);
        }
    }

    fn head(&self, canvas: &mut Canvas) {
        let look = self.look;
        let head = Column::block(self.at(0.0, 0.008, 0.072), [0.053, 0.072], 0.053);
        canvas.paint(head, |across, y| {
            let from_nose = (across - self.ahead).abs();
            let face = y > 0.042 && from_nose < 0.85 + self.facing.min(0.0) * 1.1;
            match look.cap {
                Some(cap) if y < 0.052 => cap,
                _ if face || y > look.hair_length + 0.025 => look.skin,
                _ => look.hair,
            }
        });
    }
}
