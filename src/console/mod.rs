pub async fn run(
    _: crate::engine::Setup,
    _: crate::store::Config,
    _: crate::signals::Signals,
) -> Result<Vec<crate::render::Line>, crate::model::Problem> {
    Ok(vec![])
}
