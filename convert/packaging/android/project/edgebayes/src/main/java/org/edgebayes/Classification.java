package org.edgebayes;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One photo's likely types. */
public final class Classification extends Verdict {
    private final List<String> labels;
    private final String site;

    Classification(Map<String, float[]> outputs, Model model, String site) {
        super(outputs, model);
        this.labels = model.list("labels");
        this.site = site;
    }

    /** Never one that is implausible at the site. */
    public String getLabel() {
        return likeliestFirst("probabilities").get(0);
    }

    /** The likeliest label before the site is applied. */
    public String getPhotoLabel() {
        return likeliestFirst("photo_probabilities").get(0);
    }

    /** Calibrated, likeliest first. */
    public Map<String, Float> getProbabilities() {
        Map<String, Float> probabilities = new LinkedHashMap<>();
        for (String label : likeliestFirst("probabilities")) {
            probabilities.put(label, value("probabilities", label));
        }
        return probabilities;
    }

    /** The conformal set, likeliest first. */
    public List<String> getLabelSet() {
        List<String> set = likeliestFirst("probabilities");
        set.removeIf(label -> value("label_set", label) == 0);
        return set;
    }

    /** In nats. */
    public float getEntropy() {
        return outputs.get("entropy")[0];
    }

    /** In nats. */
    public float getMutualInformation() {
        return outputs.get("mutual_information")[0];
    }

    @Override
    public List<String> getReasons() {
        List<String> reasons = super.getReasons();
        List<String> ruledOut = likeliestFirst("photo_probabilities");
        ruledOut.removeIf(label -> value("probabilities", label) > 0);
        if (site != null && !ruledOut.isEmpty()) {
            reasons.replaceAll(text -> text.replace("{site}", site).replace("{label}", ruledOut.get(0)));
        }
        return reasons;
    }

    private float value(String output, String label) {
        return outputs.get(output)[labels.indexOf(label)];
    }

    private List<String> likeliestFirst(String output) {
        List<String> sorted = new ArrayList<>(labels);
        sorted.sort((a, b) -> Float.compare(value(output, b), value(output, a)));
        return sorted;
    }
}
