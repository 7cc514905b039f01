package browser

import (
	"errors"
	"fmt"
)

// Open loads a URL in a new tab, which the other methods then act on. It does not wait for scripts.
func (b *Browser) Open(url string) error {
	b.session = ""
	if b.target != "" {
		if err := b.call("Target.closeTarget", params{"targetId": b.target}, nil); err != nil {
			return err
		}
	}
	var tab struct{ TargetID, SessionID string }
	if err := b.call("Target.createTarget", params{"url": "about:blank"}, &tab); err != nil {
		return err
	}
	if err := b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab); err != nil {
		return err
	}
	b.target, b.session, b.Errors = tab.TargetID, tab.SessionID, nil
	return errors.Join(b.call("Log.enable", params{}, nil), b.call("Runtime.enable", params{}, nil), b.Navigate(url))
}

// Navigate loads a page in the same tab, and returns once that has taken the place of the last.
func (b *Browser) Navigate(url string) error { return b.call("Page.navigate", params{"url": url}, nil) }

// Eval returns the value of a JavaScript expression as a string.
func (b *Browser) Eval(expression string) (string, error) {
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails *exception
	}
	err := b.call("Runtime.evaluate", params{"expression": "String(" + expression + ")"}, &answer)
	if err == nil && answer.ExceptionDetails != nil {
		err = fmt.Errorf("%s: %s", expression, answer.ExceptionDetails.Exception.Description)
	}
	return answer.Result.Value, err
}

// Type enters text where the focus is.
func (b *Browser) Type(text string) error {
	return b.call("Input.insertText", params{"text": text}, nil)
}

// Emulate sets the window's size, and the system's colour scheme: light or dark.
func (b *Browser) Emulate(width, height int, scheme string) error {
	return errors.Join(
		b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil),
		b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil))
}

// Screenshot returns the window as a PNG.
func (b *Browser) Screenshot() ([]byte, error) {
	var shot struct{ Data []byte }
	err := b.call("Page.captureScreenshot", params{}, &shot)
	return shot.Data, err
}

// SetZone sets the tab's time zone, such as Asia/Tokyo.
func (b *Browser) SetZone(zone string) error {
	return b.call("Emulation.setTimezoneOverride", params{"timezoneId": zone}, nil)
}
