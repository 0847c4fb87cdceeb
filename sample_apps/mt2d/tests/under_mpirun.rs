//! Runs the solver under a real `mpirun`, against closed forms and published values.

use std::f64::consts::PI;
use std::fs;
use std::process::{Command, Output};

use num_complex::Complex64;

const LAYERS: &str = include_str!("../models/layers.toml");
const COMMEMI: &str = include_str!("../models/commemi-2d1.toml");
const GRABEN: &str = include_str!("../models/graben.toml");

fn run(ranks: usize, model: &str, options: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.toml"), model).unwrap();
    Command::new("mpirun")
        .args(["-n", &ranks.to_string(), env!("CARGO_BIN_EXE_mt2d"), "model.toml"])
        .args(options)
        .current_dir(folder.path())
        // Two Open MPI launchers that start at once race to create a shared session folder.
        .env("TMPDIR", folder.path())
        .envs(["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"].map(|name| (name, "1")))
        .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
        .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
        .output()
        .expect("mpirun must be installed")
}

fn csv(ranks: usize, model: &str, distribution: &str) -> String {
    let output = run(ranks, model, &["--distribution", distribution]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Frequency, y, apparent resistivity and phase; TE's rows, then TM's.
fn responses(model: &str) -> Vec<[f64; 4]> {
    let numbers =
        |line: &str| line.split(',').skip(1).map(|field| field.parse().unwrap()).collect::<Vec<_>>();
    csv(2, model, "cyclic").lines().skip(1).map(|line| numbers(line).try_into().unwrap()).collect()
}

/// Apparent resistivity and phase by the impedance recursion, for (resistivity, thickness) from the top.
fn layered_earth(frequency: f64, layers: &[(f64, f64)], basement: f64) -> (f64, f64) {
    let i_omega_mu = Complex64::new(0.0, 2.0 * PI * frequency * 4e-7 * PI);
    let impedance =
        layers.iter().rev().fold((i_omega_mu * basement).sqrt(), |below, &(resistivity, thickness)| {
            let own = (i_omega_mu * resistivity).sqrt();
            let echo =
                (own - below) / (own + below) * (-2.0 * thickness * (i_omega_mu / resistivity).sqrt()).exp();
            own * (1.0 - echo) / (1.0 + echo)
        });
    (impedance.norm_sqr() / i_omega_mu.im, impedance.arg().to_degrees())
}

fn worst_error(model: &str, layers: &[(f64, f64)], basement: f64) -> f64 {
    let rows = responses(model);
    assert_eq!(rows.len(), 10);
    let errors = rows.into_iter().flat_map(|[frequency, _, resistivity, phase]| {
        let exact = layered_earth(frequency, layers, basement);
        [resistivity / exact.0 - 1.0, phase / exact.1 - 1.0]
    });
    errors.map(f64::abs).fold(0.0, f64::max)
}

#[test]
fn a_half_space_gives_its_own_resistivity_and_45_degrees() {
    let uniform = LAYERS
        .replace("resistivity = 100\n", "resistivity = 1000\n")
        .replace("resistivity = 10\n", "resistivity = 1000\n");
    assert!(worst_error(&uniform, &[], 1000.0) < 1e-3);
}

#[test]
fn layers_converge_to_the_closed_form_at_second_order() {
    let layers = [(100.0, 1000.0), (10.0, 2000.0)];
    let (resistivity, phase) = layered_earth(1.0, &layers, 1000.0);
    assert!((resistivity - 23.570822).abs() < 1e-6 && (phase - 61.655138).abs() < 1e-6);
    for (refine, limit) in [(1, 0.0115), (2, 0.0029), (4, 0.00072), (8, 0.00018)] {
        let error =
            worst_error(&LAYERS.replace("refine = 4", &format!("refine = {refine}")), &layers, 1000.0);
        assert!(error < limit, "refined {refine} times, the error is {error}");
    }
}

#[test]
fn commemi_2d1_agrees_with_the_published_and_the_converged_values() {
    // Weaver's, from Zhdanov et al., J. Appl. Geophys. 37 (1997).
    let published = [8.07, 14.10, 51.50, 95.71, 104.00, 9.86, 46.40, 94.80, 98.30, 99.70];
    let converged = [8.097, 14.197, 50.115, 95.857, 103.977, 9.700, 44.886, 94.748, 98.439, 99.736];
    let rows = responses(COMMEMI);
    assert_eq!(rows.len(), 10);
    for (index, [_, y, resistivity, _]) in rows.into_iter().enumerate() {
        assert!((resistivity / published[index] - 1.0).abs() < 0.04, "{resistivity} at {y}");
        assert!((resistivity / converged[index] - 1.0).abs() < 0.015, "{resistivity} at {y}");
    }
}

#[test]
fn output_is_identical_for_every_rank_count_and_distribution() {
    let coarse = GRABEN.replace("refine = 3", "refine = 1");
    let alone = csv(1, &coarse, "block");
    assert_eq!(alone.lines().count(), 1 + 2 * 24 * 11);
    for distribution in ["block", "cyclic", "master-worker"] {
        for ranks in 1..=4 {
            assert!(csv(ranks, &coarse, distribution) == alone, "{distribution} on {ranks} ranks");
        }
    }
}

#[test]
fn ranks_may_outnumber_tasks() {
    let one_task = LAYERS.replace("[100, 10, 1, 0.1, 0.01]", "[1]\nmodes = ['TM']");
    let alone = csv(1, &one_task, "block");
    assert_eq!(csv(3, &one_task, "block"), alone);
    assert_eq!(csv(3, &one_task, "master-worker"), alone);
}

#[test]
fn bad_input_ends_every_rank_with_one_message() {
    let negative = LAYERS.replace("resistivity = 1000", "resistivity = -1");
    for (model, options, complaint) in [
        (&*negative, &[][..], "model.toml: resistivity must be positive"),
        (LAYERS, &["-o", "absent/out.csv"][..], "cannot write absent/out.csv"),
    ] {
        let output = run(3, model, options);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && output.stdout.is_empty());
        assert_eq!(errors.matches(complaint).count(), 1, "{errors}");
    }
}
