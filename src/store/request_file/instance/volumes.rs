//! The keys of an `[[instance]]` table that change existing volumes, or take snapshots.

use super::{InstanceTable, KeyError, State, conflict};
use crate::kinds::instance::{Blueprint, VolumeField, VolumeSpec};
use crate::model::{Power, Values};

impl InstanceTable {
    pub(super) fn volume_fields(&self, blueprint: &Blueprint) -> Result<Values, KeyError> {
        if self.modify_volumes != Some(true) {
            return Ok(Values::new());
        }
        let fields = |it: &VolumeSpec| {
            VolumeField::given(
                &it.device_name,
                it.volume_type.clone(),
                [it.volume_size, it.iops, it.throughput],
            )
        };
        let values: Values = blueprint.volumes.iter().flat_map(fields).collect();
        if values.is_empty() {
            let error = KeyError::new("the table gives no volume a type, a size or a speed");
            return Err(error.hint("add that under volumes, or leave this key out").at("modify_volumes"));
        }
        Ok(values)
    }

    /// Refused wherever it could be believed to protect something, and would not.
    pub(super) fn takes_snapshots(&self) -> Result<bool, KeyError> {
        if self.snapshot != Some(true) {
            return Ok(false);
        }
        if self.state.and_then(State::power) == Some(Power::Terminate) {
            return Err(conflict("snapshot", "state = \"absent\""));
        }
        if self.instance_type.is_none() && self.modify_volumes != Some(true) {
            let error = KeyError::new(
                "snapshots go before a change of type or of a volume, and the table has neither",
            );
            return Err(error
                .hint("add instance_type or modify_volumes, or leave this key out")
                .at("snapshot"));
        }
        Ok(true)
    }

    /// Whether `volumes` only modifies. What it leaves out is then the volume's own, and not a default.
    pub(super) fn only_modifies_volumes(&self) -> bool {
        self.modify_volumes == Some(true) && self.image_id.is_none() && self.launch_template.is_none()
    }
}
