use ndarray::s;

use super::*;
use crate::linalg::{solve_positive, symmetric_eigen};

fn keeping(dropped: Option<usize>, dimensions: Option<usize>) -> Settings {
    Settings {
        dropped,
        dimensions,
        ..Settings::default()
    }
}

#[test]
fn none_leaves_descriptors_alone() {
    let crowd = Crowd::new(&[1], 5, 1);
    let projection = crowd.fit(Method::None, Settings::default()).unwrap();
    assert_eq!(projection.apply(crowd.rows.view()), crowd.rows);
}

#[test]
fn pca_finds_the_leading_eigenvectors_of_the_covariance() {
    let crowd = Crowd::new(&[3; 6], 40, 1);
    let centred = wide(&crowd.rows) - wide(&crowd.rows).mean_axis(Axis(0)).unwrap();
    let plain = symmetric_eigen(centred.t().dot(&centred).view())
        .unwrap()
        .leading(4);
    let found = crowd.directions(Method::Pca, keeping(None, Some(4)));
    assert_close(&found.t().dot(&plain.vectors).abs(), &Array2::eye(4));
}

#[test]
fn xqda_distances_are_the_papers_quadratic_form() {
    let crowd = Crowd::new(&[4; 6], 12, 1);
    let rows = wide(&crowd.rows);
    let scatter = |same: bool| {
        let pairs = (0..24)
            .step_by(2)
            .flat_map(|i| (1..24).step_by(2).map(move |j| (i, j)));
        let (a, b): (Vec<_>, Vec<_>) = pairs
            .filter(|&(i, j)| (crowd.people[i] == crowd.people[j]) == same)
            .unzip();
        let differences = rows.select(Axis(0), &a) - rows.select(Axis(0), &b);
        differences.t().dot(&differences) / a.len() as f64
    };
    let (intra, extra) = (
        scatter(true) + Array2::<f64>::eye(12) * 0.001,
        scatter(false),
    );
    let whiten = symmetric_eigen(intra.view()).unwrap().scaled(-0.5);
    let ratios = symmetric_eigen(whiten.t().dot(&extra).dot(&whiten).view()).unwrap();
    let v = whiten.dot(&ratios.above(1.0).vectors);
    let inverse = |s: &Array2<f64>| solve_positive(v.t().dot(s).dot(&v), v.t()).unwrap();
    let found = crowd.directions(Method::Xqda, Settings::default());
    assert_close(
        &found.dot(&found.t()),
        &v.dot(&(inverse(&intra) - inverse(&extra))),
    );
}

#[test]
fn direct_lda_whitens_the_within_scatter_and_diagonalises_the_between() {
    let crowd = Crowd::new(&[5; 6], 40, 1);
    let found = crowd.directions(Method::Dlda, Settings::default());
    assert_close(
        &(found.t().dot(&crowd.within_scatter()).dot(&found) / 30.0),
        &Array2::eye(5),
    );
    let points = crowd.classes().means(wide(&crowd.rows).view()).dot(&found);
    let points = &points - points.mean_axis(Axis(0)).unwrap();
    let scatter = points.t().dot(&points);
    assert_close(&scatter, &Array2::from_diag(&scatter.diag()));
    assert!(scatter.diag().iter().is_sorted_by(|a, b| a >= b));
    let fewer = crowd.directions(Method::Dlda, keeping(Some(2), None));
    assert_close(&fewer, &found.slice_move(s![.., ..3]));
}

#[test]
fn dpca_gives_the_principal_axes_of_the_discriminants() {
    let crowd = Crowd::new(&[4; 8], 50, 1);
    let rows = wide(&crowd.rows);
    let scatters = direct_lda::Scatters::of(rows.dot(&rows.t()).view(), &crowd.classes());
    let w = rows
        .t()
        .dot(&scatters.directions().unwrap().slice(s![.., ..5]));
    let w = &w * rows.sum_axis(Axis(0)).dot(&w).mapv(f64::signum);
    let w = &w - w.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
    let plain = symmetric_eigen(w.dot(&w.t()).view()).unwrap().leading(3);
    // Either scaling only rescales the discriminants, which leaves their axes alone.
    for scaling in [Scaling::Mean, Scaling::Max] {
        let settings = keeping(Some(2), Some(3));
        let found = crowd.directions(
            Method::Dpca,
            Settings {
                scaling,
                ..settings
            },
        );
        assert_close(&found.t().dot(&plain.vectors).abs(), &Array2::eye(3));
    }
}

#[test]
fn dpca_drops_directions_when_held_out_samples_gain_by_it() {
    // The first 6 values vary far more within a person than between people.
    let mut crowd = Crowd::new(&[6; 24], 200, 1);
    let noise = Crowd::new(&[1; 144], 6, 2).rows * 12.0;
    crowd.rows.slice_mut(s![.., ..6]).assign(&noise);
    let leak = |settings| {
        crowd
            .directions(Method::Dpca, settings)
            .slice(s![..6, ..])
            .pow2()
            .sum()
    };
    for closed_set in [false, true] {
        let chosen = leak(Settings {
            closed_set,
            ..Settings::default()
        });
        assert!(chosen < 0.8 * leak(keeping(Some(0), Some(22))), "{chosen}");
    }
}
