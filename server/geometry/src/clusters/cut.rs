//! Selects and culls the clusters that one instance draws.

use std::sync::Arc;

use super::cut_camera::{CutCamera, LocalViewer, Placement};
use super::{Cluster, Cut, Group, Hierarchy, ladder};

impl Hierarchy {
    /// The coarsest cut whose error the viewer tolerates. Takes time in proportion to the cut, not to the mesh.
    pub fn cut(&self, viewer: &CutCamera, placement: &Placement) -> Cut {
        let mut local = LocalViewer::new(viewer, placement);
        if let Some(cut) = ladder::find(&self.ladder, local.allowed_error(self.bounds)) {
            return cut.clone();
        }
        local.prepare_culling(self.bounds);
        let mut clusters = Vec::new();
        let triangles = self.walk(
            |group| group.error.is_infinite() || group.error > local.allowed_error(group.bounds),
            |group| local.may_see(group.bounds),
            |cluster| local.may_see(cluster.bounds) && !local.sees_only_the_back_of(cluster),
            &mut clusters,
        );
        Cut { clusters: Arc::from(clusters), triangles, rung: None }
    }

    /// Lists in `clusters` the cut below the open groups, and returns its number of triangles.
    pub(super) fn walk(
        &self,
        is_open: impl Fn(&Group) -> bool,
        group_shows: impl Fn(&Group) -> bool,
        cluster_shows: impl Fn(&Cluster) -> bool,
        clusters: &mut Vec<u32>,
    ) -> u32 {
        let mut open = self.roots.clone();
        while let Some(group) = open.pop().map(|group| &self.groups[group as usize]) {
            if !group_shows(group) {
                continue;
            }
            for number in group.clusters.clone() {
                let cluster = &self.clusters[number as usize];
                match cluster.source.filter(|&source| is_open(&self.groups[source as usize])) {
                    Some(source) if cluster.leads_to_source => open.push(source),
                    None if cluster_shows(cluster) => clusters.push(number),
                    _ => {}
                }
            }
        }
        clusters.sort_unstable();
        clusters.iter().map(|&cluster| self.triangles(cluster)).sum()
    }
}
