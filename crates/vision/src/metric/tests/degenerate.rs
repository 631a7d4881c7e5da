use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn copy_row(crowd: &mut Crowd, from: usize, to: usize) {
    let row = crowd.rows.row(from).to_owned();
    crowd.rows.row_mut(to).assign(&row);
}

#[test]
fn a_duplicate_image_changes_no_exact_distance() {
    let mut crowd = Crowd::new(&[3, 2, 2, 1], 30, 1);
    copy_row(&mut crowd, 1, 0);
    let without = Crowd {
        rows: crowd.rows.slice(ndarray::s![1.., ..]).to_owned(),
        people: crowd.people[1..].to_vec(),
    };
    let projector = |crowd: &Crowd| {
        let directions = crowd.directions(Method::Nfst, Settings::default());
        directions.dot(&directions.t())
    };
    assert_close(&projector(&crowd), &projector(&without));
}

#[test]
fn one_image_under_two_names_joins_those_people() {
    let mut crowd = Crowd::new(&[2; 5], 30, 1);
    copy_row(&mut crowd, 1, 2);
    let projection = crowd.fit(Method::Nk3ml, Settings::default()).unwrap();
    assert_collapses(&crowd, &projection);
    assert_eq!(projection.apply(crowd.rows.view()).ncols(), 3);
}

#[test]
fn data_of_low_rank_keeps_what_null_space_it_has() {
    let crowd = Crowd::new(&[2; 10], 14, 1);
    let projection = crowd.fit(Method::Nfst, Settings::default()).unwrap();
    assert_collapses(&crowd, &projection);
    assert_eq!(projection.apply(crowd.rows.view()).ncols(), 4);
}

#[test]
fn data_with_no_null_space_needs_the_relaxed_form() {
    let crowd = Crowd::new(&[6; 10], 8, 1);
    let exact = crowd.fit(Method::Nk3ml, Settings::default());
    assert_eq!(exact, Err(FitError::NoNullSpace { crops: 60 }));
    assert_eq!(crowd.directions(Method::Nk3ml, relaxed(1.0)).dim(), (8, 8));
}

#[test]
fn sets_with_nothing_to_learn_are_refused() {
    let refusal = |crowd: Crowd| crowd.fit(Method::Nk3ml, relaxed(1.0)).unwrap_err();
    assert_eq!(
        refusal(Crowd::new(&[], 9, 1)),
        FitError::TooFewPeople { people: 0 }
    );
    assert_eq!(
        refusal(Crowd::new(&[4], 9, 1)),
        FitError::TooFewPeople { people: 1 }
    );
    assert_eq!(refusal(Crowd::new(&[1; 4], 9, 1)), FitError::NoRepeats);
    let mut copies = Crowd::new(&[2; 3], 9, 1);
    copies.rows.fill(0.3);
    assert_eq!(refusal(copies), FitError::NoDifference);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_method_gives_finite_embeddings_or_a_plain_reason(
        sizes in prop::collection::vec(1..4usize, 1..6),
        length in 1..12usize,
        copies in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 0..6),
        relaxation in prop::sample::select(vec![0.0, 1.0]),
    ) {
        let mut crowd = Crowd::new(&sizes, length, 1);
        let count = crowd.people.len();
        for (from, to) in copies {
            copy_row(&mut crowd, from.index(count), to.index(count));
        }
        for method in Method::ALL {
            match crowd.fit(method, relaxed(relaxation)) {
                Ok(projection) => {
                    let points = projection.apply(crowd.rows.view());
                    prop_assert!(!points.is_empty(), "{method}");
                    prop_assert!(points.iter().all(|value| value.is_finite()), "{method}");
                }
                Err(error) => prop_assert!(!matches!(error, FitError::Linalg(_)), "{method}"),
            }
        }
    }
}
