// Package anomaly finds incidents in metrics as they arrive.
//
// Each value is compared with four expectations: the series' level, a forecast from its last values, the same time on
// earlier days, and the series that move with it. Views average those deviations over spans from one sample to
// 64, and each learns how far it goes. A series that takes a view beyond its limit is on an excursion until it is
// back or has settled, and the excursions of a source make up its incident. docs/detect.md has the reasons.
//
// The package reads no clock and draws no random numbers, so the same samples always give the same results.
// It is internal to Bitflow: its API may change.
package anomaly
