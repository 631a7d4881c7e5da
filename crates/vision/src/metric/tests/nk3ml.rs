use ndarray::s;

use super::*;
use crate::linalg::{solve_positive, symmetric_eigen};

const SIZES: [usize; 8] = [2, 3, 2, 5, 1, 2, 4, 2];

fn crowd() -> Crowd {
    Crowd::new(&SIZES, 60, 1)
}

fn strangers() -> Array2<f32> {
    Crowd::new(&[2; 6], 60, 2).rows
}

fn stranger_distances(method: Method, settings: Settings) -> Array2<f64> {
    let projection = crowd().fit(method, settings).unwrap();
    among(&wide(&projection.apply(strangers().view())))
}

#[test]
fn a_persons_training_images_collapse_to_a_point() {
    for method in [Method::Nfst, Method::Nk3ml, Method::Knfst] {
        let projection = crowd().fit(method, Settings::default()).unwrap();
        assert_collapses(&crowd(), &projection);
        assert_eq!(
            projection.apply(strangers().view()).ncols(),
            SIZES.len() - 1
        );
    }
}

#[test]
fn the_exact_directions_are_orthonormal() {
    let directions = crowd().directions(Method::Nfst, Settings::default());
    assert_close(&directions.t().dot(&directions), &Array2::eye(7));
}

/// The kernel among the class points, and from each stranger to them.
fn kernels() -> (Array2<f64>, Array2<f64>) {
    let crowd = crowd();
    let directions = crowd.directions(Method::Nfst, Settings::default());
    let training = wide(&crowd.rows).dot(&directions);
    let (points, width) = (
        crowd.classes().means(training.view()),
        among(&training).mean(),
    );
    let to_points = |z: &Array2<f64>| (between(z.view(), points.view()) / -width.unwrap()).exp();
    (
        to_points(&points),
        to_points(&wide(&strangers()).dot(&directions)),
    )
}

#[test]
fn distances_equal_those_of_kernel_pca_on_the_class_points() {
    let (kernel, strangers) = kernels();
    let centring = Array2::<f64>::eye(8) - 1.0 / 8.0;
    let components = symmetric_eigen(centring.dot(&kernel).dot(&centring).view()).unwrap();
    let expected = among(&strangers.dot(&components.leading(7).scaled(-0.5)));
    assert_close(
        &stranger_distances(Method::Nk3ml, Settings::default()),
        &expected,
    );
}

#[test]
fn the_kernel_stage_solves_the_papers_eigenproblem() {
    let (kernel, _) = kernels();
    let shares = crowd().classes().shares();
    let deviations = &kernel - shares.dot(&kernel);
    let margin = deviations
        .t()
        .dot(&Array2::from_diag(&shares))
        .dot(&deviations);
    let stage = crowd()
        .fit(Method::Nk3ml, Settings::default())
        .unwrap()
        .kernel;
    let a = wide(&stage.unwrap().coefficients);
    assert_close(&a.t().dot(&kernel).dot(&a), &Array2::eye(7));
    let lambdas = a.t().dot(&margin).dot(&a).into_diag();
    assert!(lambdas.iter().all(|lambda| *lambda > 0.0));
    assert_close(&margin.dot(&a), &(kernel.dot(&a) * lambdas));
}

#[test]
fn full_whitening_gives_every_axis_unit_variance_in_training() {
    let crowd = crowd();
    let settings = Settings {
        whitening: 1.0,
        ..Settings::default()
    };
    let projection = crowd.fit(Method::Nk3ml, settings).unwrap();
    let points = wide(&projection.apply(crowd.rows.view()));
    let covariance = points.t().dot(&points) / points.nrows() as f64;
    assert_close(&covariance, &Array2::eye(7));
}

#[test]
fn the_relaxed_form_whitens_by_the_ridged_scatter() {
    let crowd = crowd();
    let within = crowd.within_scatter();
    let ridge = 2.0 * within.diag().sum() / (crowd.people.len() - 1) as f64;
    let ridged = within / ridge + Array2::<f64>::eye(60);
    let directions = crowd.directions(Method::Nfst, relaxed(2.0));
    assert_close(
        &directions.t().dot(&ridged).dot(&directions),
        &Array2::eye(7),
    );

    // They keep all of the Mahalanobis distance between class means.
    let means = crowd.classes().means(wide(&crowd.rows).view());
    let inner = means.dot(&solve_positive(ridged, means.t()).unwrap());
    assert_close(
        &among(&means.dot(&directions)),
        &samples::distances_from(inner.view()),
    );
}

#[test]
fn the_exact_form_is_the_limit_of_the_relaxed() {
    let exact = stranger_distances(Method::Nk3ml, Settings::default());
    assert_close(&stranger_distances(Method::Nk3ml, relaxed(1e-4)), &exact);
    assert!(
        peak(&(stranger_distances(Method::Nk3ml, relaxed(3.0)) - &exact)) > 0.01 * peak(&exact)
    );
}

#[test]
fn fewer_dimensions_keep_the_leading_axes() {
    let settings = Settings {
        dimensions: Some(3),
        ..Settings::default()
    };
    let all = crowd().directions(Method::Nfst, Settings::default());
    assert_close(
        &crowd().directions(Method::Nfst, settings),
        &all.slice_move(s![.., ..3]),
    );
    let projection = crowd().fit(Method::Nk3ml, settings).unwrap();
    assert_eq!(projection.apply(strangers().view()).ncols(), 3);
}

#[test]
fn a_fit_is_the_same_on_any_number_of_threads() {
    let crowd = Crowd::new(&[3; 100], 2500, 3);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap()
            .install(|| crowd.fit(Method::Nk3ml, Settings::default()).unwrap())
    };
    let alone = on(1);
    assert_collapses(&crowd, &alone);
    assert!(alone == on(3));
}

#[cfg(feature = "lapack")]
#[test]
fn lapack_and_faer_give_the_same_distances() {
    for settings in [Settings::default(), relaxed(2.0)] {
        let distances = || stranger_distances(Method::Nk3ml, settings);
        let faer = crate::linalg::either::on_faer(distances);
        assert!(peak(&(distances() - &faer)) < 1e-5 * peak(&faer));
    }
}
