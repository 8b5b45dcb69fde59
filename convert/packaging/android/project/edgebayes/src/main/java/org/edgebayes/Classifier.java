package org.edgebayes;

import java.util.List;
import java.util.Properties;

/** Names a lesion's type. Call it off the main thread. */
public final class Classifier extends Model {
    public Classifier(Engine engine, Properties manifest) {
        super(engine, manifest);
    }

    public List<String> getLabels() {
        return list("labels");
    }

    /** Returns the anatomical sites that {@code predict} accepts. */
    public List<String> getSites() {
        return list("sites");
    }

    public Classification predict(Photo photo, String site) {
        return predict(photo, site, 0);
    }

    /**
     * A site rules out the labels that are implausible there; null or blank is no site.
     *
     * @throws IllegalArgumentException if the site is unknown
     */
    public Classification predict(Photo photo, String site, int seed) {
        if (site == null || site.trim().isEmpty()) {
            return new Classification(run(photo, seed, 0), this, null);
        }
        List<String> sites = getSites();
        for (int place = 0; place < sites.size(); place++) {
            if (sites.get(place).equalsIgnoreCase(site.trim())) {
                return new Classification(run(photo, seed, place + 1), this, sites.get(place));
            }
        }
        throw new IllegalArgumentException("unknown site '" + site + "'; the model knows " + sites);
    }
}
